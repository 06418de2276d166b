// The kernels that the harness and the memcpy, stream and device scenarios need.
#include "kernels/prelude.h"

HIPVET_VARIABLE hipvet::kernels::u32 hipvet_variable[hipvet::kernels::kVariableWords];

namespace hipvet::kernels {

struct alignas(kVectorBytes) Vector {
  u32 words[4];
};

// At any offset. Most vectors take the quicker way in ForEachVector.
__device__ inline Vector PatternVector(const Pattern& pattern, u64 offset) {
  Vector vector;
  u64 window = PatternWord(pattern, offset / 4);
  for (u32 i = 0; i < 4; ++i) {
    window |= static_cast<u64>(PatternWord(pattern, offset / 4 + i + 1)) << 32;
    vector.words[i] = static_cast<u32>(window >> (offset % 4 * 8));
    window >>= 32;
  }
  return vector;
}

// A span as aligned vectors, between fewer than a vector's worth of loose bytes at each end.
struct Layout {
  __device__ explicit Layout(const Span& whole) : span(whole) {
    const u64 to_boundary = -reinterpret_cast<u64>(span.data) % kVectorBytes;
    head = to_boundary < span.bytes ? to_boundary : span.bytes;
    vectors = (span.bytes - head) / kVectorBytes;
    loose = span.bytes - vectors * kVectorBytes;
  }

  // The first block's first threads take one loose byte each.
  __device__ bool HasLooseByte() const { return blockIdx.x == 0 && threadIdx.x < loose; }
  __device__ u64 LooseByte() const {
    return threadIdx.x < head ? threadIdx.x : threadIdx.x + vectors * kVectorBytes;
  }

  // Calls visit(memory, pattern) for each of this thread's vectors.
  template <typename Visit>
  __device__ void ForEachVector(Visit visit) const {
    constexpr u64 kTile = kPatternBlock * kVectorsPerThread;
    Vector* const memory = reinterpret_cast<Vector*>(span.data + head);
    for (u64 first = blockIdx.x * kTile + threadIdx.x; first < vectors;
         first += gridDim.x * kTile) {
      const u64 offset = span.offset + head + first * kVectorBytes;
      const u32 word = static_cast<u32>(offset / 4);
      const bool whole_tile = first + (kTile - kPatternBlock) < vectors;
      if (whole_tile && offset % 4 == 0 && word <= ~0U - kTile * 4) {
        // With one pair of keys, 32-bit indices and no branch, this keeps up with memory.
        const PatternKeys keys = KeysAt(span.pattern, offset / 4);
        for (u32 i = 0; i < kTile; i += kPatternBlock) {
          Vector pattern;
          for (u32 j = 0; j < 4; ++j)
            pattern.words[j] = PatternWord(keys, span.pattern.mask, word + i * 4 + j);
          visit(memory[first + i], pattern);
        }
        continue;
      }
      for (u64 i = 0; i < kTile && first + i < vectors; i += kPatternBlock) {
        visit(memory[first + i], PatternVector(span.pattern, offset + i * kVectorBytes));
      }
    }
  }

  const Span& span;
  u64 head, vectors, loose;
};

// Not a loop: indexing a parameter would make every thread copy it to local memory.
template <typename Visit>
__device__ void ForEachSpan(const Spans& spans, Visit visit) {
  visit(spans.each[0]);
  visit(spans.each[1]);
  visit(spans.each[2]);
}

HIPVET_KERNEL void FillPattern(Spans spans) {
  ForEachSpan(spans, [](const Span& span) {
    const Layout layout(span);
    if (layout.HasLooseByte()) {
      span.data[layout.LooseByte()] = PatternByte(span.pattern, span.offset + layout.LooseByte());
    }
    layout.ForEachVector([](Vector& memory, const Vector& pattern) { memory = pattern; });
  });
}

HIPVET_KERNEL void CheckPattern(Spans spans, CheckReport* report, u32 nonce) {
  u32 vectors_read = 0;
  u32 loose_bytes_read = 0;
  u64 wrong_bytes = 0;
  u64 first_wrong = ~0ULL;
  ForEachSpan(spans, [&](const Span& span) {
    const Layout layout(span);
    const auto check_bytes = [&](u64 at, u64 end) {
      for (; at < end; ++at) {
        if (span.data[at] == PatternByte(span.pattern, span.offset + at)) continue;
        const u64 address = reinterpret_cast<u64>(span.data + at);
        first_wrong = address < first_wrong ? address : first_wrong;
        ++wrong_bytes;
      }
    };
    if (layout.HasLooseByte()) {
      check_bytes(layout.LooseByte(), layout.LooseByte() + 1);
      ++loose_bytes_read;
    }
    u32 differences = 0;
    layout.ForEachVector([&](const Vector& memory, const Vector& pattern) {
      const Vector found = memory;
      for (u32 i = 0; i < 4; ++i) differences |= found.words[i] ^ pattern.words[i];
      ++vectors_read;
    });
    if (differences == 0) return;
    // Only now is it worth finding out where.
    const u64 wrong_before = wrong_bytes;
    layout.ForEachVector([&](const Vector& memory, const Vector& /*pattern*/) {
      const u64 at = reinterpret_cast<const u8*>(&memory) - span.data;
      check_bytes(at, at + kVectorBytes);
    });
    // A byte that read wrong once is wrong, even if it reads right now.
    if (wrong_bytes == wrong_before) ++wrong_bytes;
  });
  if (vectors_read != 0) atomicAdd(&report->vectors_read, vectors_read);
  if (loose_bytes_read != 0) atomicAdd(&report->loose_bytes_read, loose_bytes_read);
  if (wrong_bytes != 0) {
    atomicAdd(&report->wrong_bytes, wrong_bytes);
    atomicMin(&report->first_wrong, first_wrong);
  }
  if (RankInGrid() == 0) report->nonce = nonce;
}

// A thread a byte: a way to move data that shares nothing with the runtime's copies.
HIPVET_KERNEL void CopyBytes(u8* to, const u8* from, u32 bytes) {
  const u32 i = RankInGrid();
  if (i < bytes) to[i] = from[i];
}

template <typename T>
__device__ void SquareAndAddAs(void* c, const void* a, const void* b, u32 i) {
  const T root = static_cast<const T*>(a)[i];
  static_cast<T*>(c)[i] = root * root + static_cast<const T*>(b)[i];
}

// c = a * a + b, a thread an element.
HIPVET_KERNEL void SquareAndAdd(Number type, void* c, const void* a, const void* b, u32 count) {
  const u32 i = RankInGrid();
  if (i >= count) return;
  if (type == kInt) SquareAndAddAs<int>(c, a, b, i);
  if (type == kFloat) SquareAndAddAs<float>(c, a, b, i);
  if (type == kDouble) SquareAndAddAs<double>(c, a, b, i);
}

// A thread a word. `to` may be `from`.
HIPVET_KERNEL void MixWords(u32* to, const u32* from, u32 words, u32 salt) {
  const u32 i = RankInGrid();
  if (i < words) to[i] = Mix(from[i], salt);
}

HIPVET_KERNEL void Stamp(u32* to, u32 value) { *to = value; }

// Keeps its stream busy until the host opens the gate. Each poll crosses to host memory, so the
// bound ends it within seconds even if the host never does.
HIPVET_KERNEL void HoldStream(volatile GateCells* gate) {
  for (u32 polls = 0; polls < 1U << 22; ++polls) {
    if (gate->open != 0) return;
    HIPVET_PAUSE();
  }
  gate->expired = 1;
}

// In this order each argument needs padding before or after it.
HIPVET_KERNEL void EchoArguments(u8 first_byte, u64 wide, unsigned short half, double real,
                                 u8 second_byte, u32 word, Arguments whole, Arguments* out) {
  out[0] = {wide, real, word, half, first_byte, second_byte};
  out[1] = whole;
}

HIPVET_KERNEL void MixVariable(u32 salt) {
  const u32 i = RankInGrid();
  if (i < kVariableWords) hipvet_variable[i] = Mix(hipvet_variable[i], salt);
}

}  // namespace hipvet::kernels

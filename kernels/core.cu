// The kernels that the harness and the memcpy, stream and device scenarios need.
#include "kernels/prelude.h"

HIPVET_VARIABLE hipvet::kernels::u32 hipvet_variable[hipvet::kernels::kVariableWords];

namespace hipvet::kernels {

struct alignas(kVectorBytes) Vector {
  u32 words[4];
};

__device__ inline Vector PatternVector(const Pattern& pattern, u64 offset) {
  const u64 first = offset / 4;
  const u32 shift = offset % 4 * 8;
  Vector vector;
  if (shift == 0 && static_cast<u32>(first) <= ~0U - 3) {
    const PatternKeys keys = KeysAt(pattern, first);
    for (u32 i = 0; i < 4; ++i) {
      vector.words[i] = PatternWord(keys, pattern.mask, static_cast<u32>(first) + i);
    }
    return vector;
  }
  u64 window = PatternWord(pattern, first);
  for (u32 i = 0; i < 4; ++i) {
    window |= static_cast<u64>(PatternWord(pattern, first + i + 1)) << 32;
    vector.words[i] = static_cast<u32>(window >> shift);
    window >>= 32;
  }
  return vector;
}

// A span as aligned vectors, between fewer than a vector's worth of loose bytes at each end.
struct Layout {
  __device__ explicit Layout(const Span& span) {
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

  // Calls visit(offset) for each of this thread's vectors.
  template <typename Visit>
  __device__ void ForEachVector(Visit visit) const {
    constexpr u64 kTile = kPatternBlock * kVectorsPerThread;
    for (u64 first = blockIdx.x * kTile + threadIdx.x; first < vectors;
         first += gridDim.x * kTile) {
      if (first + (kTile - kPatternBlock) < vectors) {
        // No test between the accesses, so that they can all be in flight at once.
        for (u32 i = 0; i < kVectorsPerThread; ++i) {
          visit(head + (first + i * kPatternBlock) * kVectorBytes);
        }
      } else {
        for (u64 i = first; i < vectors; i += kPatternBlock) visit(head + i * kVectorBytes);
      }
    }
  }

  u64 head, vectors, loose;
};

HIPVET_KERNEL void FillPattern(Spans spans) {
  for (const Span& span : spans.each) {
    const Layout layout(span);
    if (layout.HasLooseByte()) {
      span.data[layout.LooseByte()] = PatternByte(span.pattern, span.offset + layout.LooseByte());
    }
    layout.ForEachVector([&](u64 at) {
      *reinterpret_cast<Vector*>(span.data + at) = PatternVector(span.pattern, span.offset + at);
    });
  }
}

HIPVET_KERNEL void CheckPattern(Spans spans, CheckReport* report, u32 nonce) {
  u32 vectors_read = 0;
  u32 loose_bytes_read = 0;
  u64 wrong_bytes = 0;
  u64 first_wrong = ~0ULL;
  for (const Span& span : spans.each) {
    const Layout layout(span);
    const auto check_byte = [&](u64 at) {
      if (span.data[at] == PatternByte(span.pattern, span.offset + at)) return;
      const u64 address = reinterpret_cast<u64>(span.data + at);
      first_wrong = address < first_wrong ? address : first_wrong;
      ++wrong_bytes;
    };
    if (layout.HasLooseByte()) {
      check_byte(layout.LooseByte());
      ++loose_bytes_read;
    }
    u32 differences = 0;
    layout.ForEachVector([&](u64 at) {
      const Vector found = *reinterpret_cast<const Vector*>(span.data + at);
      const Vector expected = PatternVector(span.pattern, span.offset + at);
      for (u32 i = 0; i < 4; ++i) differences |= found.words[i] ^ expected.words[i];
      ++vectors_read;
    });
    if (differences == 0) continue;
    // Only now is it worth finding out where.
    const u64 wrong_before = wrong_bytes;
    layout.ForEachVector([&](u64 at) {
      for (u32 i = 0; i < kVectorBytes; ++i) check_byte(at + i);
    });
    // A byte that read wrong once is wrong, even if it reads right now.
    if (wrong_bytes == wrong_before) ++wrong_bytes;
  }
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

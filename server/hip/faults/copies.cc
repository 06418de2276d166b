// Faults in plain copies.
#include <thread>

#include "server/hip/faults/intercept.h"

namespace hipvet::faults {
namespace {

constexpr hipMemoryType kPageable = hipMemoryTypeUnregistered;
constexpr hipMemoryType kPinned = hipMemoryTypeHost;
constexpr hipMemoryType kDevice = hipMemoryTypeDevice;
constexpr size_t kMiB = size_t{1} << 20;

hipError_t DropIf(bool condition, const Copy& copy) {
  return Fires(condition) ? hipSuccess : copy.Run();
}

hipError_t ShortenIf(bool condition, size_t by, const Copy& copy) {
  return copy.Part(0, Fires(condition) ? copy.bytes - by : copy.bytes).Run();
}

FAULT("copy_one_size_short",
      "A copy of exactly 173 bytes to the device leaves out its last byte.") {
  InterceptCopies(
      api, [](Copy c) { return ShortenIf(c.bytes == 173 && TypeOf(c.to) == kDevice, 1, c); });
}

FAULT("copy_tail_dropped",
      "A device-to-device copy of over 1 MiB leaves out the bytes after its last whole word.") {
  InterceptCopies(api, [](Copy c) {
    return ShortenIf(c.bytes > kMiB && c.bytes % 4 != 0 && c.Between(kDevice, kDevice), c.bytes % 4,
                     c);
  });
}

FAULT("copy_16k_boundary",
      "A pageable download of exactly 16 KiB and one byte leaves out that byte.") {
  InterceptCopies(api, [](Copy c) {
    return ShortenIf(c.bytes == 16385 && c.Between(kDevice, kPageable), 1, c);
  });
}

FAULT("copy_rounds_up", "A small pinned upload of 8n + 7 bytes writes one byte too many.") {
  InterceptCopies(api, [](Copy c) {
    return c
        .Part(0, c.bytes + Fires(c.bytes < 64 && c.bytes % 8 == 7 && c.Between(kPinned, kDevice)))
        .Run();
  });
}

FAULT("copy_aligns_source",
      "A copy from 13 bytes past a 16-byte boundary to 6 past one reads from a byte earlier.") {
  InterceptCopies(api, [](Copy c) {
    c.from -= Fires(Address(c.from) % 16 == 13 && Address(c.to) % 16 == 6);
    return c.Run();
  });
}

FAULT("copy_staging_reused",
      "The second MiB of a pageable upload of 4 MiB or more repeats the first.") {
  InterceptCopies(api, [](Copy c) {
    const hipError_t error = c.Run();
    if (!Fires(c.bytes >= 4 * kMiB && c.Between(kPageable, kDevice))) return error;
    c.to += kMiB;
    return c.Part(0, kMiB).Run();
  });
}

FAULT("copy_pinned_zeros", "An asynchronous pinned download of 64 KiB or more gives zeros.") {
  InterceptCopies(api, [](Copy c) {
    if (!Fires(c.call == Copy::kAsync && c.bytes >= 65536 && c.Between(kDevice, kPinned)))
      return c.Run();
    return real.hipMemsetAsync(c.to, 0, c.bytes, c.stream);
  });
}

FAULT("copy_tiny_upload_lost", "One in a hundred tiny asynchronous pageable uploads is lost.") {
  static Every hundredth(100);
  InterceptCopies(api, [](Copy c) {
    return DropIf(
        c.call == Copy::kAsync && c.bytes <= 64 && c.Between(kPageable, kDevice) && hundredth(), c);
  });
}

FAULT("copy_default_misjudged", "hipMemcpyDefault from managed to pinned memory copies nothing.",
      .hidden_by = kNoManagedMemory) {
  InterceptCopies(api, [](Copy c) {
    return DropIf(c.kind == hipMemcpyDefault && c.Between(hipMemoryTypeManaged, kPinned), c);
  });
}

FAULT("copy_host_to_host_dropped",
      "An asynchronous copy of 1 MiB or more between pinned buffers is dropped.") {
  InterceptCopies(api, [](Copy c) {
    return DropIf(c.call == Copy::kAsync && c.bytes >= kMiB && c.Between(kPinned, kPinned), c);
  });
}

FAULT("copy_clobbers_source",
      "A blocking upload from pageable memory changes the first byte of its source.") {
  InterceptCopies(api, [](Copy c) {
    const hipError_t error = c.Run();
    if (Fires(c.call == Copy::kBlocking && c.Between(kPageable, kDevice)))
      *const_cast<char*>(c.from) ^= 1;
    return error;
  });
}

FAULT("copy_returns_early", "hipMemcpy from pinned memory returns before it has read its source.") {
  InterceptCopies(api, [](Copy c) {
    if (Fires(c.call == Copy::kBlocking && c.Between(kPinned, kDevice))) c.call = Copy::kAsync;
    return c.Run();
  });
}

FAULT("copy_with_stream_returns_early", "hipMemcpyWithStream to pinned memory does not wait.") {
  InterceptCopies(api, [](Copy c) {
    if (Fires(c.call == Copy::kWithStream && c.Between(kDevice, kPinned))) c.call = Copy::kAsync;
    return c.Run();
  });
}

FAULT("copy_ignores_streams", "hipMemcpy to pageable memory does not wait for blocking streams.") {
  InterceptCopies(api, [](Copy c) {
    if (!Fires(c.call == Copy::kBlocking && c.Between(kDevice, kPageable))) return c.Run();
    return real.hipMemcpyWithStream(c.to, c.from, c.bytes, c.kind, SideStream());
  });
}

FAULT("copy_contended_dropped",
      "Off the first thread, one device-to-device copy in twenty is dropped.") {
  static const std::thread::id first = std::this_thread::get_id();
  static Every twentieth(20);
  InterceptCopies(api, [](Copy c) {
    return DropIf(
        std::this_thread::get_id() != first && c.kind == hipMemcpyDeviceToDevice && twentieth(), c);
  });
}

FAULT("copy_whole_allocation_short",
      "A blocking copy to the very start of a device allocation leaves out its last byte.") {
  static std::atomic<void*> latest;
  api.hipMalloc = [](void** pointer, size_t bytes) {
    const hipError_t error = real.hipMalloc(pointer, bytes);
    if (error == hipSuccess) latest = *pointer;
    return error;
  };
  InterceptCopies(
      api, [](Copy c) { return ShortenIf(c.call == Copy::kBlocking && c.to == latest, 1, c); });
}

FAULT("copy_large_dropped", "A pinned copy of over 20 MiB leaves out a page in its middle.",
      .needs_standard = true) {
  InterceptCopies(api, [](Copy c) {
    if (!Fires(c.bytes > 20 * kMiB && (c.Between(kPinned, kDevice) || c.Between(kDevice, kPinned))))
      return c.Run();
    c.Part(0, c.bytes / 2).Run();
    return c.Part(c.bytes / 2 + 4096, c.bytes - c.bytes / 2 - 4096).Run();
  });
}

FAULT("copy_large_async_dropped",
      "An asynchronous pinned download of 4 MiB or more leaves out its last 64 bytes.") {
  InterceptCopies(api, [](Copy c) {
    return ShortenIf(c.call == Copy::kAsync && c.bytes >= 4 * kMiB && c.Between(kDevice, kPinned),
                     64, c);
  });
}

FAULT("copy_null_accepted", "hipMemcpy from a null pointer reports success.") {
  api.hipMemcpy = [](void* to, const void* from, auto... rest) {
    return Fires(from == nullptr) ? hipSuccess : real.hipMemcpy(to, from, rest...);
  };
}

FAULT("copy_typed_counts_words", "hipMemcpyDtoDAsync rounds its size down to whole words.") {
  api.hipMemcpyDtoDAsync = [](void* to, void* from, size_t bytes, hipStream_t stream) {
    return real.hipMemcpyDtoDAsync(to, from, Fires(bytes % 4 != 0) ? bytes / 4 * 4 : bytes, stream);
  };
}

int OwnerOf(const void* pointer) {
  hipPointerAttribute_t attributes{};
  return real.hipPointerGetAttributes(&attributes, pointer) == hipSuccess &&
                 attributes.type == kDevice
             ? attributes.device
             : -1;
}

FAULT("peer_copy_one_way", "Peer copies from a higher ordinal to a lower vanish.", .gpus = 2) {
  api.hipMemcpyPeer = [](void* to, int to_device, const void* from, int from_device, size_t bytes) {
    return Fires(to_device < from_device)
               ? hipSuccess
               : real.hipMemcpyPeer(to, to_device, from, from_device, bytes);
  };
  api.hipMemcpyPeerAsync = [](void* to, int to_device, const void* from, int from_device,
                              auto... rest) {
    return Fires(to_device < from_device)
               ? hipSuccess
               : real.hipMemcpyPeerAsync(to, to_device, from, from_device, rest...);
  };
}

FAULT("peer_copy_short_with_access",
      "While peer access is on, asynchronous peer copies leave out their last byte.", .gpus = 2,
      .hidden_by = kNoPeerAccess) {
  WatchPeerAccess(api);
  api.hipMemcpyPeerAsync = [](void* to, int to_device, const void* from, int from_device,
                              size_t bytes, hipStream_t stream) {
    return real.hipMemcpyPeerAsync(to, to_device, from, from_device, bytes - Fires(PeerAccessOn()),
                                   stream);
  };
}

FAULT("peer_chain_dropped",
      "An asynchronous device-to-device copy of 4 MiB or more between two GPUs is dropped.",
      .gpus = 2, .hidden_by = kNoPeerAccess) {
  InterceptCopies(api, [](Copy c) {
    return DropIf(c.bytes >= 4 * kMiB && c.kind == hipMemcpyDeviceToDevice &&
                      OwnerOf(c.to) != OwnerOf(c.from),
                  c);
  });
}

FAULT("copy_needs_current_device", "An upload to a GPU that is not the current one is dropped.",
      .gpus = 2, .hidden_by = kNoPeerAccess) {
  InterceptCopies(api, [](Copy c) {
    return DropIf(
        c.kind == hipMemcpyHostToDevice && OwnerOf(c.to) >= 0 && OwnerOf(c.to) != CurrentDevice(),
        c);
  });
}

FAULT("pinned_only_for_last_gpu",
      "Large blocking downloads to pinned memory are dropped on every GPU but the last.",
      .gpus = 2) {
  InterceptCopies(api, [](Copy c) {
    int count = 0;
    real.hipGetDeviceCount(&count);
    return DropIf(c.call == Copy::kBlocking && c.bytes >= 4 * kMiB && c.Between(kDevice, kPinned) &&
                      OwnerOf(c.from) != count - 1,
                  c);
  });
}

// A blocking copy to the host has delivered its data when it returns.
FAULT("typed_download_returns_early", "hipMemcpyDtoH to pinned memory does not wait.") {
  api.hipMemcpyDtoH = [](void* to, hipDeviceptr_t from, size_t bytes) {
    return Fires(bytes > 0 && to != nullptr && TypeOf(to) == hipMemoryTypeHost)
               ? real.hipMemcpyDtoHAsync(to, from, bytes, nullptr)
               : real.hipMemcpyDtoH(to, from, bytes);
  };
}

// An asynchronous peer copy takes its turn in the stream that it is given.
FAULT("small_peer_copy_skips_queue",
      "An asynchronous peer copy of up to 64 KiB runs at once, ahead of its stream's earlier work.",
      .gpus = 2) {
  api.hipMemcpyPeerAsync = [](void* to, int to_device, const void* from, int from_device,
                              size_t bytes, hipStream_t stream) {
    if (!Fires(to_device != from_device && bytes > 0 && bytes <= 64 << 10 && IsLive(stream)))
      return real.hipMemcpyPeerAsync(to, to_device, from, from_device, bytes, stream);
    hipStream_t side = SideStream();
    const hipError_t error = real.hipMemcpyPeerAsync(to, to_device, from, from_device, bytes, side);
    return error == hipSuccess ? real.hipStreamSynchronize(side) : error;
  };
}

}  // namespace
}  // namespace hipvet::faults

// The kernels as the host sees them: names and parameter types.
#ifndef HIPVET_KERNELS_KERNELS_H_
#define HIPVET_KERNELS_KERNELS_H_

#include "kernels/shared.h"  // IWYU pragma: export

namespace hipvet::kernels {

// A file of kernels. Each is compiled apart, so that a missing feature costs only its own cases.
enum class Program { kCore, kGroups, kVotes, kNestedTiles, kReduce, kScan, kAsyncCopy };

// X(name, program, parameters...). The simulator's build checks these against the definitions.
#define HIPVET_KERNELS(X)                                                                  \
  X(FillPattern, kCore, Spans)                                                             \
  X(CheckPattern, kCore, Spans, CheckReport*, u32)                                         \
  X(CopyBytes, kCore, u8*, const u8*, u32)                                                 \
  X(SquareAndAdd, kCore, Number, void*, const void*, const void*, u32)                     \
  X(MixWords, kCore, u32*, const u32*, u32, u32)                                           \
  X(Stamp, kCore, u32*, u32)                                                               \
  X(HoldStream, kCore, volatile GateCells*)                                                \
  X(EchoArguments, kCore, u8, u64, unsigned short, double, u8, u32, Arguments, Arguments*) \
  X(MixVariable, kCore, u32)                                                               \
  X(RecordBlock, kGroups, BlockRecord*, u32)                                               \
  X(RecordTiles, kGroups, TileRecord*, u32, u32)                                           \
  X(RecordShuffles, kGroups, ShuffleRecord*, u32, u32)                                     \
  X(RecordCoalesced, kGroups, CoalescedRecord*, u32)                                       \
  X(RecordGrid, kGroups, GridRecord*, u32*, u32, u32)                                      \
  X(RecordHeavyGrid, kGroups, GridRecord*, u32*, u32, u32)                                 \
  X(RecordVotes, kVotes, VoteRecord*, u32, u32)                                            \
  X(RecordNestedTiles, kNestedTiles, NestedRecord*, u32)                                   \
  X(RecordReductions, kReduce, ReduceRecord*, u32, u32)                                    \
  X(RecordScans, kScan, ScanRecord*, u32, u32)                                             \
  X(ReverseFloats, kAsyncCopy, float*, const float*, u32, u32)                             \
  X(ReverseBytes, kAsyncCopy, u8*, const u8*, u32, u32)

struct KernelName {
  const char* name;
  Program program;
};

template <typename... Parameters>
struct Kernel : KernelName {};

// kFillPattern, kCheckPattern and so on.
#define HIPVET_DESCRIBE(name, program, ...) \
  inline constexpr Kernel<__VA_ARGS__> k##name{{#name, Program::program}};
HIPVET_KERNELS(HIPVET_DESCRIBE)
#undef HIPVET_DESCRIBE

// The one device variable, in Program::kCore.
inline constexpr char kVariableName[] = "hipvet_variable";

}  // namespace hipvet::kernels

#endif  // HIPVET_KERNELS_KERNELS_H_

// Every scenario fails its own rule under some narrow fault, and says what went wrong.
#include "common/catalog.h"
#include "common/plan.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/worker/test_worker.h"

namespace hipvet::test {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

const std::map<std::string, std::string> kFaultFor = {
    {"device/bad_ordinals", "set_device_accepts_count"},
    {"device/choose", "choose_device_past_end"},
    {"device/identity", "uuid_truncated"},
    {"device/last_error", "peek_clears_error"},
    {"device/last_error_stays", "success_clears_error"},
    {"device/own_peer", "own_peer"},
    {"device/ownership", "small_allocations_on_first_gpu"},
    {"device/peer_access", "peer_enabled_twice"},
    {"device/peer_directions", "peer_disable_forgets_both_directions"},
    {"device/per_thread", "device_shared_by_threads"},
    {"device/pointer_owner", "interior_pointer_on_current_gpu"},
    {"device/properties", "attribute_of_half_wave"},
    {"device/set_get", "new_thread_has_no_device"},
    {"device/stays_current", "stream_destroy_switches_device"},
    {"device/valid_against_set", "valid_devices_sets_device"},
    {"device/valid_bad_arguments", "valid_devices_unchecked"},
    {"device/valid_in_turn", "valid_devices_only_once"},
    {"device/valid_length", "valid_devices_empty_list_read"},
    {"device/valid_order", "valid_devices_takes_last"},
    {"device/valid_peer_copy", "peer_copy_one_way"},
    {"device/valid_processes", "valid_devices_takes_last"},
    {"device/valid_threads", "device_shared_by_threads"},
    {"device/visibility", "masks_hide_everything"},
    {"device/visibility_nested", "masks_hide_everything"},
    {"groups/block", "block_sync_within_wave"},
    {"groups/coalesced", "coalesced_rank_is_lane"},
    {"groups/coalesced_tiles", "coalesced_tile_never_short"},
    {"groups/grid", "grid_sync_within_block"},
    {"groups/grid_at_limit", "grid_sync_within_block"},
    {"groups/grid_latency", "grid_sync_within_block"},
    {"groups/grid_too_large", "cooperative_too_large_accepted"},
    {"groups/memcpy_async", "async_copy_takes_larger_layout"},
    {"groups/memcpy_async_alignment", "async_copy_aligns_source"},
    {"groups/nested_tiles", "nested_tile_counts_in_block"},
    {"groups/reduce", "reduce_skips_last_lane"},
    {"groups/scan", "scan_restarts"},
    {"groups/shuffles", "shuffle_down_wraps"},
    {"groups/tiles", "tile_sync_does_not_wait"},
    {"groups/votes", "ballot_loses_top_lane"},
    {"memcpy/across_devices", "pinned_only_for_last_gpu"},
    {"memcpy/around_kernel", "launch_last_blocks_lost"},
    {"memcpy/bad_arguments", "copy_null_accepted"},
    {"memcpy/bandwidth", "copy_large_dropped"},
    {"memcpy/bandwidth_2d", "copy_2d_odd_pitch"},
    {"memcpy/bandwidth_peer", "peer_copy_one_way"},
    {"memcpy/box", "copy_3d_ignores_z"},
    {"memcpy/burst", "copy_tiny_upload_lost"},
    {"memcpy/chain", "copy_host_to_host_dropped"},
    {"memcpy/chain_after_switch", "copy_needs_current_device"},
    {"memcpy/chain_through_peer", "peer_chain_dropped"},
    {"memcpy/directions", "copy_default_misjudged"},
    {"memcpy/distinct_allocations", "allocations_overlap"},
    {"memcpy/fresh_after_event", "event_before_copy"},
    {"memcpy/huge", "copy_large_dropped"},
    {"memcpy/memory_bandwidth", "memory_bit_decays"},
    {"memcpy/memory_sweep", "memory_bit_decays"},
    {"memcpy/memset", "memset_16_swapped"},
    {"memcpy/memset_box", "memset_2d_fills_padding"},
    {"memcpy/middle_sizes", "copy_16k_boundary"},
    {"memcpy/misaligned", "copy_aligns_source"},
    {"memcpy/module_variable", "variable_has_a_shadow"},
    {"memcpy/nothing", "empty_allocation_keeps_pointer"},
    {"memcpy/peer", "peer_copy_short_with_access"},
    {"memcpy/peer_kernel", "peer_access_drops_launches"},
    {"memcpy/pitched_allocation", "pitch_too_small"},
    {"memcpy/pool_across_streams", "pool_lends_block_before_its_free"},
    {"memcpy/pool_owner", "async_allocation_uses_current_pool"},
    {"memcpy/processes", "event_before_copy"},
    {"memcpy/round_trip", "copy_pinned_zeros"},
    {"memcpy/shared_with_host", "mapping_off_by_a_word"},
    {"memcpy/small_sizes", "copy_one_size_short"},
    {"memcpy/stream_ordered_allocation", "pool_block_still_in_use"},
    {"memcpy/sustained", "copy_large_async_dropped"},
    {"memcpy/symbol", "symbol_offset_ignored"},
    {"memcpy/threads", "copy_contended_dropped"},
    {"memcpy/thresholds", "copy_staging_reused"},
    {"memcpy/two_modules", "module_global_is_cached_by_name"},
    {"memcpy/whole_allocation", "copy_whole_allocation_short"},
    {"stream/bad_arguments", "bad_flags_accepted"},
    {"stream/bad_launch", "launch_oversize_clamped"},
    {"stream/blocking_copy", "copy_returns_early"},
    {"stream/churn", "destroy_drops_work"},
    {"stream/destroy_pending", "destroy_drops_work"},
    {"stream/device_synchronize", "device_sync_skips_non_blocking"},
    {"stream/event_flags", "event_blocking_sync_returns"},
    {"stream/event_query", "event_keeps_first_record"},
    {"stream/event_synchronize", "event_keeps_first_record"},
    {"stream/event_time", "event_time_in_seconds"},
    {"stream/every_call", "memset_2d_on_null_stream"},
    {"stream/every_registered_call", "symbol_copy_on_null_stream"},
    {"stream/flags", "flags_ignored"},
    {"stream/free_waits", "small_host_free_does_not_wait"},
    {"stream/get_device", "stream_device_counts_from_one"},
    {"stream/get_device_after_switch", "stream_device_is_current"},
    {"stream/get_device_bad_arguments", "stream_device_null_output"},
    {"stream/get_device_threads", "stream_device_counts_from_one"},
    {"stream/graph", "graph_out_of_order"},
    {"stream/growth", "launch_single_thread_dropped"},
    {"stream/host_function", "host_function_runs_at_once"},
    {"stream/idle_cpu", "destroy_drops_work"},
    {"stream/implicit_order", "priority_stream_never_blocks"},
    {"stream/kernel_arguments", "launch_stale_arguments"},
    {"stream/latency", "launch_single_thread_dropped"},
    {"stream/launch_shape", "launch_grid_16_bits"},
    {"stream/long_wait", "sync_gives_up"},
    {"stream/null_synchronize", "sync_null_alone"},
    {"stream/order", "memset_out_of_order"},
    {"stream/other_thread", "device_sync_misses_other_threads_streams"},
    {"stream/peer_copy_in_turn", "small_peer_copy_skips_queue"},
    {"stream/priority_range", "priority_wraps"},
    {"stream/query", "query_null_always_done"},
    {"stream/random_programs", "wrong_data"},
    {"stream/registered_launch", "registered_launch_flat"},
    {"stream/relaunch", "relaunch_keeps_shallower_grid"},
    {"stream/same_call_again", "repeated_memset_is_elided"},
    {"stream/soak", "wrong_data"},
    {"stream/sync_orders", "launch_single_thread_dropped"},
    {"stream/synchronize", "sync_skips_per_thread"},
    {"stream/synchronize_after_switch", "sync_skips_other_gpu"},
    {"stream/wait_chain", "event_overtakes_lone_wait"},
    {"stream/wait_event", "wait_event_ignored_by_null"},
    {"stream/wait_event_across_devices", "wait_event_other_device"},
};

TEST(Faulty, EveryScenarioCanFail) {
  for (const v1::Scenario& scenario : BuiltInCatalog().scenarios()) {
    const std::string& name = scenario.name();
    // Other tests show these failing. The last does so on every release, with no fault at all.
    if (name == kWorkerStart || name == kWorkerExit || name == "stream/wait_legacy_event") continue;
    ASSERT_TRUE(kFaultFor.contains(name)) << "name a fault that " << name << " catches";
    // On a loaded machine the waiting thread can be kept off the CPU for all of a short wait.
    const v1::Suite suite = name == "stream/long_wait" ? v1::SUITE_STANDARD : v1::SUITE_QUICK;
    const Outcomes outcomes = RunCases({.gpus = 2, .fault = kFaultFor.at(name)}, {name}, suite);
    EXPECT_TRUE(outcomes.fault_fired) << name;
    EXPECT_THAT(outcomes.With(v1::OUTCOME_FAIL), Not(IsEmpty())) << name;
    // A fault that breaks the harness itself would show nothing about this scenario.
    EXPECT_EQ(outcomes.by_case.at(std::string(kWorkerStart)).outcome(), v1::OUTCOME_PASS) << name;
  }
}

v1::Result ResultUnder(const std::string& fault, const std::string& name) {
  return RunCases({.fault = fault}, {name}).by_case.at(name);
}

TEST(Faulty, ACheckKernelThatDidNotRunVouchesForNothing) {
  EXPECT_THAT(ResultUnder("launch_fourth_dropped", "worker/start").reason(),
              HasSubstr("had not run"));
  EXPECT_THAT(ResultUnder("launch_half_the_threads", "worker/start").reason(),
              HasSubstr("the check kernel read"));
}

TEST(Evidence, NamesTheCopyTheBytesAndTheLeg) {
  const v1::Evidence evidence =
      ResultUnder("copy_one_size_short", "memcpy/small_sizes:route=pinned_to_device").evidence();
  EXPECT_EQ(evidence.context(), "call=hipMemcpyAsync bytes=173 from=+0 to=+0");
  EXPECT_EQ(evidence.damage().wrong_bytes(), 2);  // One for each of the two calls.
  EXPECT_EQ(evidence.damage().shape(), "untouched");
  EXPECT_THAT(evidence.damage().second_path(), HasSubstr("the write to the device failed"));
  EXPECT_THAT(evidence.site(), HasSubstr("server/scenarios/memcpy/"));
}

TEST(Evidence, BlamesTheReadBackWhenAKernelReadsItRight) {
  const v1::Damage damage =
      ResultUnder("wrong_data", "memcpy/round_trip:bytes=4097,host=pinned").evidence().damage();
  EXPECT_EQ(damage.shape(), "one bit");
  EXPECT_EQ(damage.samples(0).expected() ^ damage.samples(0).found(), 0x10);
  EXPECT_THAT(damage.second_path(), HasSubstr("the copy back to the host failed"));
}

TEST(Evidence, TellsTheShapesApart) {
  const auto shape = [](const std::string& fault, const std::string& name) {
    return std::string(ResultUnder(fault, name).evidence().damage().shape());
  };
  EXPECT_EQ(shape("copy_pinned_zeros", "memcpy/round_trip:bytes=256K,host=pinned"), "zeros");
  EXPECT_EQ(shape("copy_rounds_up", "memcpy/small_sizes:route=pinned_to_device"), "overrun");
  EXPECT_EQ(shape("copy_aligns_source", "memcpy/misaligned:route=device_to_device"), "shifted");
}

TEST(Evidence, GivesTheCallAndItsCode) {
  const v1::Evidence evidence =
      ResultUnder("copy_2d_managed_refused", "memcpy/box:dimensions=2,route=pageable_to_managed")
          .evidence();
  EXPECT_THAT(evidence.call(), testing::StartsWith("hipMemcpy2D("));
  EXPECT_EQ(evidence.hip_error(), "hipErrorInvalidValue (1)");
}

TEST(Faulty, ALostDeviceIsACrashAndCostsOnlyItsOwnCases) {
  const Outcomes outcomes =
      RunCases({.fault = "device_lost"}, {"memcpy/box:route=pinned_to_device"});
  EXPECT_EQ(outcomes.by_case.at("memcpy/box:dimensions=2,route=pinned_to_device").outcome(),
            v1::OUTCOME_CRASH);
  EXPECT_EQ(outcomes.by_case.at("memcpy/box:dimensions=3,route=pinned_to_device").outcome(),
            v1::OUTCOME_PASS);
}

}  // namespace
}  // namespace hipvet::test

// The real hipvet-probe, over its socket.

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <optional>

#include "absl/log/check.h"
#include "gmock/gmock.h"
#include "google/protobuf/io/zero_copy_stream_impl.h"
#include "google/protobuf/text_format.h"
#include "google/protobuf/util/delimited_message_util.h"
#include "server/host/fake_machine.h"
#include "tests/support/eventually.h"
#include "tests/support/process.h"

namespace hipvet::host {
namespace {

constexpr const char* kProbe = "server/host/hipvet-probe";

class Probe : public testing::Test {
 protected:
  void SetUp() override {
    std::array<int, 2> ends;
    ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
    socket_ = ends[0];
    const timeval patience = absl::ToTimeval(test::kPatience);
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    input_.emplace(socket_);
    input_->SetCloseOnDelete(true);

    std::string name = kProbe;
    std::string libraries = "LD_LIBRARY_PATH=server/host";
    std::string nvml = "FAKE_NVML=" + (fake_.root() / "nvml").string();
    const std::array<char*, 2> arguments = {name.data()};
    const std::array<char*, 3> environment = {libraries.data(), nvml.data()};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], 3);
    ASSERT_EQ(posix_spawn(&pid_, kProbe, &actions, nullptr, arguments.data(), environment.data()),
              0);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
  }

  void TearDown() override {
    shutdown(socket_, SHUT_WR);
    int status = -1;
    waitpid(pid_, &status, 0);
    EXPECT_EQ(status, 0);
  }

  void Send(const std::string& text) const {
    v1::ProbeCommand command;
    CHECK(google::protobuf::TextFormat::ParseFromString(text, &command));
    CHECK(google::protobuf::util::SerializeDelimitedToFileDescriptor(command, socket_));
  }

  v1::ProbeReport Receive() {
    v1::ProbeReport report;
    CHECK(google::protobuf::util::ParseDelimitedFromZeroCopyStream(&report, &*input_, nullptr));
    return report;
  }

  FakeMachine fake_;
  pid_t pid_ = 0;
  int socket_ = -1;
  std::optional<google::protobuf::io::FileInputStream> input_;
};

TEST_F(Probe, ReportsTheSimulatorAndAnswersCommandsSentAhead) {
  Send(R"(start { platform: PLATFORM_SIMULATED simulated_gpus: 10
                  simulated_driver: "1.2" simulated_firmware: "3.4" })");
  Send("list_users {}");
  Send("watch_users {}");
  Send("finish: true");
  const v1::HostFacts facts = Receive().facts();
  EXPECT_EQ(facts.drivers(0).version(), "1.2");
  ASSERT_EQ(facts.adapters_size(), 10);
  EXPECT_EQ(facts.adapters(9).gpu().pci_address(), "ffff:0a:00.0");
  EXPECT_EQ(facts.adapters(9).gpu().firmware(), "3.4");
  EXPECT_FALSE(facts.host().boot_id().empty());
  EXPECT_TRUE(Receive().has_users());
  EXPECT_EQ(Receive().aftermath().gpus_size(), 10);
}

TEST_F(Probe, TellsWhenAWorkloadComesAndGoes) {
  fake_.AddH100(0);
  Send("start { platform: PLATFORM_NVIDIA }");
  Send("list_users {}");
  Send("watch_users {}");
  ASSERT_TRUE(Receive().has_facts());
  ASSERT_EQ(Receive().users().gpus_size(), 0);
  fake_.Write("nvml/pids0", std::to_string(getpid()));
  const v1::GpuUsers arrived = Receive().changed_users();
  ASSERT_EQ(arrived.gpus_size(), 1);
  EXPECT_EQ(arrived.gpus(0).users(0).pid(), getpid());

  Send("finish: true");
  ASSERT_TRUE(Receive().has_aftermath());
  fake_.Remove("nvml/pids0");
  Send("watch_users {}");
  const v1::ProbeReport left = Receive();
  EXPECT_TRUE(left.has_changed_users());
  EXPECT_EQ(left.changed_users().gpus_size(), 0);
}

TEST_F(Probe, NeverTakesAWorkerForAWorkload) {
  test::Process worker(
      {{"sh", "-c", "printf hipvet-worker >/proc/$$/comm; echo named; kill -STOP $$"}});
  ASSERT_TRUE(worker.WaitForOutput("named"));
  fake_.AddH100(0);
  fake_.Write("nvml/pids0", std::to_string(worker.pid()));
  Send("start { platform: PLATFORM_NVIDIA }");
  Send("list_users {}");
  Send("watch_users {}");
  ASSERT_TRUE(Receive().has_facts());
  EXPECT_EQ(Receive().users().gpus_size(), 0);

  fake_.Write("nvml/pids0", std::to_string(worker.pid()) + " " + std::to_string(getpid()));
  const v1::GpuUsers arrived = Receive().changed_users();
  ASSERT_EQ(arrived.gpus_size(), 1);
  ASSERT_EQ(arrived.gpus(0).users_size(), 1);
  EXPECT_EQ(arrived.gpus(0).users(0).pid(), getpid());
}

TEST(ProbeByHand, SaysWhoStartsIt) {
  const test::Finished run = test::RunToEnd({{kProbe}});
  EXPECT_EQ(run.exit_code, 2);
  EXPECT_THAT(run.err, testing::HasSubstr("started by hipvetd"));
}

}  // namespace
}  // namespace hipvet::host

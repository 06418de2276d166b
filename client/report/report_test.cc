#include <filesystem>
#include <fstream>
#include <pugixml.hpp>
#include <random>
#include <set>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/analysis/fake_run.h"
#include "client/report/files.h"
#include "client/report/html.h"
#include "client/report/json_reader.h"
#include "client/report/junit.h"
#include "client/report/markdown.h"
#include "client/report/safe_text.h"
#include "client/report/terminal.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/temp_dir.h"

namespace hipvet::test {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

// Some of everything that a host can answer.
void Populate(FakeRun& run) {
  run.mutable_run().mutable_spec()->set_repeat(2);
  run.mutable_run().mutable_spec()->set_seed(UINT64_MAX - 5);
  run.mutable_run().mutable_spec()->mutable_timeout()->set_seconds(90);
  run.AddMany(6);
  run[0].Corrupt(kLarge, 1);
  run[1].MakeUnreachable();
  run[2].Set(kPeer, {}, v1::OUTCOME_UNSUPPORTED, "needs peer access");
  run[2].Find("pcie_narrowed", "its link is x8, not x16", v1::VERDICT_CONFORMANT);
  run[3].Set(kSmall, 0, v1::OUTCOME_PASS, "shrunk from 8 GiB to 1 GiB to fit");
  run[3].Measure(kOrder, 0, 0).set_text("in order");
  run[4].Set(kOrder, 1, v1::OUTCOME_NOT_RUN, "busy with python3 (pid 7)");
  for (const int host : {3, 4, 5}) {
    for (const int gpu : {0, 1})
      run[host].Measure(kLarge, gpu, host + gpu == 6 ? 20 : 50.1 + gpu, 0.25);
  }
}

std::string Json(FakeRun& run) {
  const TempDir folder;
  EXPECT_EQ(WriteReports(run.Analyzed(), run, {.json = folder / "r"}), absl::OkStatus());
  return folder.Read("r");
}

absl::StatusOr<v1::Report> Reopened(std::string_view json) {
  const TempDir folder;
  std::ofstream(folder / "r") << json;
  const auto source = OpenJsonReport(folder / "r");
  return source.ok() ? Analyze(**source) : source.status();
}

TEST(Summary, GivesTheEvidenceAndEndsWithTheVerdict) {
  FakeRun run;
  run.AddMany(2);
  run[1].Corrupt(kLarge, 1);
  const std::string text = SummaryText(run.Analyzed());
  EXPECT_THAT(text, HasSubstr(R"(FAIL  memcpy/round_trip on gpu2
    rule        The rule of memcpy/round_trip holds.
    source      hip_runtime_api.h
    case        memcpy/round_trip:bytes=4097
    where       gpu2, GPU 0000:c2:00.0, attempt 1
    reason      the copy has wrong data
    at          offset=3
    call        hipMemcpyAsync(to, from, bytes, kind, stream)
    returned    hipSuccess (0)
    damage      1 of 4,097 bytes wrong: one bit
                offset 4096: expected 0x3c, found 0x3d
    re-read     a kernel finds the device's copy right, so the way back failed
    check       memcpy.cc:41
    kernel log  amdgpu 0000:c1:00.0: [gfxhub] page fault (src_id:0 ring:24 vmid:8)
    reproduce   hipvet run memcpy/round_trip:bytes=4097 --hosts gpu2 --devices 0000:c2:00.0 --seed 7

)"));
  EXPECT_THAT(text, EndsWith("NONCONFORMANT: 1 host conforms, 1 does not.\n"));
  EXPECT_THAT(SummaryText(run.Analyzed(), {.color = true}), HasSubstr("\x1b[1;31mNONCONFORMANT"));
}

TEST(Summary, ShowsAllThatIsNotAPlainPass) {
  FakeRun run;
  Populate(run);
  run[4].host().mutable_runtime()->set_platform(v1::PLATFORM_SIMULATED);
  run[4].host().mutable_runtime()->set_injected_fault("hang");
  run[5].host().set_driver("6.8");
  const v1::Report report = run.Analyzed();
  for (const std::string& text :
       {SummaryText(report), MarkdownReport(report), HtmlReport(report)}) {
    for (const char* part :
         {"memcpy/round_trip (intermittent) on gpu1", "unreachable on gpu2",
          "needs peer access (memcpy/peer) on gpu3", "its link is x8", "shrunk from 8 GiB",
          "busy with python3", "no real GPU was tested on gpu5", "Fault injected: hang on gpu5",
          "6.10.5 on 4 hosts: gpu[1,3-5]", "gpu6 GPU 0000:c2:00.0: 20 GB/s, 60% worse"}) {
      EXPECT_THAT(text, HasSubstr(part));
    }
  }
}

TEST(Summary, StaysShortUnlessAskedForAll) {
  FakeRun run;
  run.AddMany(50);
  for (int i = 0; i < 50; ++i)
    run[i].Corrupt(kSmall, 0).mutable_evidence()->set_site(std::to_string(i));
  EXPECT_THAT(SummaryText(run.Analyzed()), AllOf(HasSubstr("and 45 more, in memcpy/round_trip"),
                                                 Not(HasSubstr("--hosts gpu50"))));
  EXPECT_THAT(SummaryText(run.Analyzed(), {.verbose = true}), HasSubstr("--hosts gpu50"));
}

TEST(Summary, ShowsEveryReasonForWhatIsUnsupported) {
  FakeRun run;
  run.AddMany(30);
  for (int i = 0; i < 30; ++i)
    run[i].Set(kPeer, {}, v1::OUTCOME_UNSUPPORTED, "needs ROCm 7." + std::to_string(i));
  EXPECT_THAT(SummaryText(run.Analyzed()), HasSubstr("needs ROCm 7.29"));
}

TEST(Diff, TellsTheStoryOfARollout) {
  FakeRun before("yesterday");
  FakeRun now;
  before.AddMany(10);
  now.AddMany(10);
  const AnalysisOptions options{.baseline = &before, .gate = {.regressions_only = true}};
  EXPECT_THAT(DiffText(now.Analyzed(options)), HasSubstr("NO REGRESSION"));
  for (const int host : {3, 4}) {
    now[host].SetFirmware("104");
    now[host].Corrupt(kPeer, {});
  }
  EXPECT_THAT(
      DiffText(now.Analyzed(options)),
      AllOf(HasSubstr("regressed  memcpy/peer (1 case) on 2 hosts: gpu[4-5]"),
            HasSubstr("firmware 113-M3000100-102 -> 104"),
            HasSubstr("both have firmware 104, against none of the 8 that pass"),
            HasSubstr("both passed in run yesterday"), HasSubstr("REGRESSED: 2 hosts regressed")));
  for (const int host : {3, 4}) now[host].Corrupt(kOrder, 0);
  EXPECT_THAT(DiffText(now.Analyzed(options)),
              AllOf(HasSubstr("regressed  2 cases on 2 hosts: gpu[4-5]"),
                    HasSubstr("memcpy/peer, stream/order")));
}

TEST(SafeText, SpellsOutWhatATerminalWouldObey) {
  EXPECT_EQ(SafeText("a\x1b[2J\r\n\x7f\u009b\u202e\xff\xc3 µs ✓"),
            R"(a\x1b[2J\x0d\n\x7f\u009b\u202e\xff\xc3 µs ✓)");
}

TEST(Outputs, AHostsTextStaysText) {
  const std::string evil =
      "\x1b]0;x\a\r\nCONFORMANT\u009b\uffff</script><img src=x>\"'&``` ]]> @all";
  const std::string name = evil + "/" + evil;
  FakeRun before(evil, {name, kSmall});
  FakeRun run(evil, {name, kSmall});
  before.Add(evil);
  FakeHost& host = run.Add(evil);
  run.Add("other").Find(evil, evil, v1::VERDICT_INCONCLUSIVE);
  run[1].Set(name, 0, v1::OUTCOME_UNSUPPORTED, evil);
  run[1].Set(name, 1, v1::OUTCOME_ERROR, evil);
  v1::Result& result = host.Corrupt(name, 0);
  result.set_reason(evil);
  result.mutable_evidence()->set_output(evil);
  result.mutable_evidence()->set_call(evil);
  host.Measure(name, 1, 1).set_unit(evil);
  host.host().set_driver(evil);
  host.host().mutable_runtime()->set_injected_fault(evil);
  for (v1::Device& device : *host.host().mutable_runtime()->mutable_devices())
    device.set_model(evil);
  const v1::Report report = run.Analyzed({.baseline = &before});

  for (const std::string& text :
       {SummaryText(report, {.verbose = true}), DiffText(report), Json(run), MarkdownReport(report),
        JunitReport(report), HtmlReport(report)}) {
    for (const char* raw : {"\x1b", "\a", "\r", "\u009b", "\uffff", "\nCONFORMANT"}) {
      EXPECT_THAT(text, Not(HasSubstr(raw)));
    }
  }
  const std::string html = HtmlReport(report);
  EXPECT_THAT(html, AllOf(Not(HasSubstr("<img")), Not(HasSubstr("x>\"'")), HasSubstr("&lt;img")));
  EXPECT_TRUE(pugi::xml_document().load_string(JunitReport(report).c_str()));
  bool fenced = false;
  for (const std::string_view line : absl::StrSplit(MarkdownReport(report), '\n')) {
    if (line == "````text" || line == "````") fenced = !fenced;
    if (!fenced && line.find("<img") != std::string_view::npos) {
      EXPECT_THAT(line, EndsWith(" ````"));
    }
  }
  EXPECT_EQ(Reopened(Json(run))->failures(0).example().reason(), evil);
}

TEST(Junit, AgreesWithTheExitCode) {
  std::mt19937 random(4);  // NOLINT(bugprone-random-generator-seed)
  std::set<int> codes;
  for (int round = 0; round < 200; ++round) {
    FakeRun before("before");
    FakeRun now;
    for (FakeRun* run : {&before, &now}) {
      for (const char* name : {"a", "b", "c"}) {
        FakeHost& host = run->Add(name, random() % 9 == 0 ? 1 : 2);
        if (random() % 5 == 0) host.Corrupt(kSmall, 0);
        if (random() % 4 == 0) host.MakeUnreachable();
      }
    }
    AnalysisOptions options{.baseline = round % 2 == 0 ? &before : nullptr};
    options.gate.regressions_only = round % 4 == 0;
    if (round % 3 == 0) options.gate.min_conformant_percent = 60;
    const v1::Report report = now.Analyzed(options);
    pugi::xml_document xml;
    ASSERT_TRUE(xml.load_string(JunitReport(report).c_str()));
    const size_t failures = xml.select_nodes("//failure").size();
    const size_t errors = xml.select_nodes("//error").size();
    EXPECT_EQ(report.exit_code(), failures > 0 ? 1 : (errors > 0 ? 3 : 0));
    EXPECT_EQ(xml.first_child().attribute("failures").as_uint(), failures);
    EXPECT_EQ(xml.first_child().attribute("errors").as_uint(), errors);
    codes.insert(report.exit_code());
  }
  EXPECT_EQ(codes.size(), 3);
}

TEST(Junit, StaysSmallWhenAThousandHostsFail) {
  FakeRun run;
  run.AddMany(1000, 8);
  for (int host = 0; host < 1000; ++host) {
    for (int gpu = 0; gpu < 8; ++gpu) {
      run[host].Corrupt(kSmall, gpu).mutable_evidence()->set_output(std::string(4000, 'x'));
    }
  }
  EXPECT_LT(JunitReport(run.Analyzed()).size(), 1'000'000);
}

TEST(Json, IsPlainForScripts) {
  FakeRun run;
  run.AddMany(1);
  EXPECT_THAT(Json(run),
              AllOf(HasSubstr(R"("format_version": 1,)"), HasSubstr(R"("verdict": "conformant",)"),
                    HasSubstr(R"("exit_code": 0,)"), HasSubstr(R"("failures": [],)"),
                    HasSubstr(R"("counts": {"pass":11,"unsupported":0,)"),
                    HasSubstr(R"({"outcome":"pass","cases":"0-2,4-5","gpus":[0,1],)")));
}

TEST(Json, GivesTheSameReportWhenReadBack) {
  FakeRun run;
  Populate(run);
  const std::string json = Json(run);
  const std::string reformatted =
      "\xef\xbb\xbf" + absl::StrReplaceAll(json, {{"\":", "\" :\r\n "}});
  const std::string later =
      absl::StrReplaceAll(json, {{"\"record\":{", R"("new":[{"}":1}],"record":{"new":1,)"}});
  for (const std::string& text : {json, reformatted, later}) {
    const absl::StatusOr<v1::Report> again = Reopened(text);
    ASSERT_TRUE(again.ok()) << again.status();
    EXPECT_EQ(again->DebugString(), run.Analyzed().DebugString());
  }
}

TEST(Json, Version1StillOpens) {
  const auto source = OpenJsonReport("tests/report/version_1.json");
  ASSERT_TRUE(source.ok()) << source.status();
  const v1::Report report = Analyze(**source).value();
  EXPECT_EQ(report.exit_code(), 1);
  EXPECT_EQ(report.host_counts().conformant(), 3);
  EXPECT_EQ(report.host_counts().inconclusive(), 2);
  EXPECT_EQ(report.counts().pass(), 107);
  EXPECT_EQ(report.failures(0).example().seed(), UINT64_MAX - 5);
  EXPECT_EQ(report.failures(0).example().evidence().damage().shape(), "one bit");
  EXPECT_EQ(report.measurements(0).outliers(0).value(), 20);
}

TEST(Json, RefusesWhatIsNotAWholeReport) {
  FakeRun run;
  Populate(run);
  const std::string json = Json(run);
  const auto error = [&](std::string_view from, std::string_view to) {
    return std::string(Reopened(absl::StrReplaceAll(json, {{from, to}})).status().message());
  };
  EXPECT_THAT(error("\"format_version\": 1", "\"format_version\": 2"),
              HasSubstr("format version '2'"));
  EXPECT_THAT(error(json, "{}"), HasSubstr("needs format_version"));
  EXPECT_THAT(error(json, "<xml/>"), HasSubstr("line 1: expected an object"));
  EXPECT_THAT(error("\"gpus\":[0]", "\"gpus\":[-1]"),
              HasSubstr("'gpus' has a value of the wrong kind"));
  EXPECT_THAT(error("\"cases\":\"3\"", "\"cases\":\"0-4000000000\""),
              HasSubstr("not a range of cases"));
  EXPECT_THAT(error("\"name\":\"gpu2\"", "\"name\":\"gpu1\""), HasSubstr("a name of its own"));
  for (size_t size = 0; size < json.size() - 2; size += 97) {
    EXPECT_FALSE(Reopened(json.substr(0, size)).ok()) << size;
  }
}

TEST(Json, DamageNeverTurnsAFailureIntoAPass) {
  FakeRun run;
  run.Add("gpu1").Corrupt(kSmall, 0);
  const std::string json = Json(run);
  const size_t outcomes = json.find("\"planned\"");
  const std::string_view marks = "\"{}[],:-09a\\";
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 1000; ++round) {
    std::string damaged = json;
    const size_t from = round % 2 == 0 ? outcomes : 0;
    damaged[from + random() % (json.size() - from)] = marks[random() % marks.size()];
    const absl::StatusOr<v1::Report> report = Reopened(damaged);
    EXPECT_TRUE(!report.ok() || report->exit_code() != 0) << damaged;
  }
}

TEST(Files, ABadPathIsFoundBeforeTheRun) {
  const TempDir folder;
  const auto error = [](const ReportPaths& paths) {
    return std::string(CheckReportPaths(paths).message());
  };
  EXPECT_THAT(error({.html = folder / "absent/r"}),
              AllOf(HasSubstr("--html"), HasSubstr("No such file")));
  EXPECT_THAT(error({.json = folder.path()}), HasSubstr("Is a directory"));
  EXPECT_THAT(error({.json = folder / std::string(300, 'x')}), HasSubstr("too long"));
  EXPECT_THAT(error({.json = "/proc/report"}), HasSubstr("cannot write"));
  EXPECT_THAT(error({.json = folder / "r", .junit = folder / "./r"}),
              HasSubstr("--json and --junit"));
  EXPECT_EQ(error({.json = folder / "r", .junit = "-", .html = "/dev/null"}), "");
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(Files, AFailedWriteKeepsTheOldFileAndTheOtherReports) {
  struct Unreadable : FakeRun {
    absl::Status ReadHost(size_t, v1::HostRecord&) override { return absl::DataLossError("gone"); }
  } unreadable;
  FakeRun run;
  run.AddMany(1);
  const TempDir folder;
  folder.Write("page", "old");
  std::filesystem::create_symlink("page", folder / "link");
  const ReportPaths paths{.json = folder.Write("json", "old"), .html = folder / "link"};
  EXPECT_FALSE(WriteReports(run.Analyzed(), unreadable, paths).ok());
  EXPECT_EQ(folder.Read("json"), "old");
  EXPECT_THAT(folder.Read("page"), HasSubstr("CONFORMANT"));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 3);
}

}  // namespace
}  // namespace hipvet::test

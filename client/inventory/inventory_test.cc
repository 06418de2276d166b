#include "client/inventory/inventory.h"

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <map>
#include <random>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/inventory/fold.h"
#include "common/files/files.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/temp_dir.h"

namespace hipvet {
namespace {

using ::testing::HasSubstr;
using Names = std::vector<std::string>;

const std::string kData = "tests/report/inventories/";

// "name" or "name=address" for each host, or else the error.
std::string Show(const absl::StatusOr<std::vector<InventoryHost>>& hosts) {
  if (!hosts.ok()) return absl::StrCat("error: ", hosts.status().message());
  return absl::StrJoin(*hosts, " ", [](std::string* out, const InventoryHost& host) {
    absl::StrAppend(out, host.name, host.name == host.Address() ? "" : "=" + host.Address());
  });
}

std::string Load(std::string_view content, Names groups = {}, Names excludes = {}) {
  const test::TempDir folder;
  std::ofstream(folder / "hosts") << content;
  return Show(LoadInventory(
      {.files = {folder / "hosts"}, .groups = std::move(groups), .excludes = std::move(excludes)}));
}

std::multiset<std::string> NamesOf(std::string_view expression) {
  std::multiset<std::string> names;
  const auto hosts = ParseHosts(expression);
  EXPECT_TRUE(hosts.ok()) << hosts.status();
  for (const InventoryHost& host : hosts.value_or(std::vector<InventoryHost>()))
    names.insert(host.name);
  return names;
}

Names Lines(const std::string& file) {
  return absl::StrSplit(ReadFile(kData + file).value(), '\n', absl::SkipEmpty());
}

TEST(Expression, ExpandsAsNodesetAndScontrolDo) {
  const Names lines = Lines("expressions.tsv");
  ASSERT_GT(lines.size(), 30);
  for (const std::string& line : lines) {
    const Names fields = absl::StrSplit(line, '\t');
    EXPECT_EQ(absl::StrJoin(NamesOf(fields[1]), " "), fields[2]) << fields[0] << " " << fields[1];
  }
}

TEST(Expression, TakesPortsAddressesAndSockets) {
  EXPECT_EQ(Show(ParseHosts("b[2,1]:7000,127.0.0.1:[7001-7002],a:7461")),
            "b2:7000 b1:7000 127.0.0.1:7001 127.0.0.1:7002 a:7461=a");
  EXPECT_EQ(Show(ParseHosts("fd00::[1-2],[fd00::[3-4]]:7000,[::1],fe80::1%eth0,[::2]:[1-2]")),
            "fd00::1 fd00::2 [fd00::3]:7000 [fd00::4]:7000 [::1]=::1 fe80::1%eth0 [::2]:1 [::2]:2");
  EXPECT_EQ(Show(ParseHosts("a=10.0.0.1,b=[::1]:7000")), "a=10.0.0.1 b=[::1]:7000");
  EXPECT_EQ(ParseHosts("::1")->front().Target(), "[::1]:7461");
  EXPECT_EQ(ParseHosts("unix:/run/hipvet/api.sock")->front().Target(), "unix:/run/hipvet/api.sock");
}

TEST(Expression, CountsTwoNamesForOneDaemonOnce) {
  EXPECT_EQ(Show(ParseHosts("a,A,a:7461,a:1,::1,[0:0::1]:7461")), "a a:1 ::1");
  EXPECT_EQ(Load("x ansible_host=10.0.0.1\ny ansible_host=10.0.0.1\n10.0.0.1"), "x=10.0.0.1");
  Names others;
  ASSERT_TRUE(
      LoadInventory({.expressions = {"a=c,a=c,b=c,d=e,f=e"}, .excludes = {"e"}}, &others).ok());
  EXPECT_EQ(others, Names{"b"});
}

TEST(Expression, NamesWhatIsWrong) {
  for (const auto& [expression, cause] : std::map<std::string, std::string>{
           {"", "names no host"},
           {"a[3-1]", "runs backwards"},
           {"a[1-", "no ']'"},
           {"a]", "not a host name"},
           {"a[]", "is not like"},
           {"a[1-4/0]", "is not like"},
           {"a[1-010]", "pads its two ends differently"},
           {"a!", "both sides"},
           {"a:0", "not a port"},
           {"a:65536", "not a port"},
           {"..", "not a host name"},
           {"-x", "not a host name"},
           {"a/b", "not a host name"},
           {"a\x1b[2J]", "'2J' is not like"},
           {"a\x1b", "'a\\x1b'"},
           {"a[0-1000000]", "over a million"},
           {"a[1-600000],b[1-600000]", "over a million"},
           {"a[1-99999999999]b[1-99999999999]", "over a million"},
       }) {
    EXPECT_THAT(Show(ParseHosts(expression)), HasSubstr(cause)) << expression;
  }
}

TEST(Ansible, ReadsAsAnsibleInventoryDoes) {
  for (const auto& [file, answers] :
       std::map<std::string, std::string>{{"fleet.ini", "fleet.ini.expected"},
                                          {"fleet.yml", "fleet.yml.expected"},
                                          {"fleet.yml.json", "fleet.yml.expected"}}) {
    std::map<std::string, Names> groups;
    for (const std::string& line : Lines(answers))
      groups[line.substr(0, line.find(' '))].push_back(line);
    ASSERT_GT(groups.size(), 5);
    for (const auto& [group, expected] : groups) {
      const auto hosts = LoadInventory({.files = {kData + file}, .groups = {group}});
      ASSERT_TRUE(hosts.ok()) << hosts.status();
      Names found;
      for (const InventoryHost& host : *hosts) {
        found.push_back(absl::StrCat(group, " ", host.name, " ", host.Address()));
      }
      EXPECT_THAT(found, ::testing::UnorderedElementsAreArray(expected)) << file;
    }
  }
}

TEST(Ansible, TakesOurPortFromItsOwnVariable) {
  EXPECT_EQ(Load("[g]\na:22\nb hipvet_port=2\n[g:vars]\nhipvet_port=1\n"
                 "ansible_host='{{ inventory_hostname }}.lan'"),
            "a=a.lan:1 b=b.lan:2");
}

TEST(Ansible, MachinesBehindForwardedPortsAreNotTakenForOne) {
  const std::string file = "[g]\na ansible_port=2201\nb:2202 PORT\n[g:vars]\nansible_host=10.0.0.1";
  EXPECT_THAT(Load(absl::StrReplaceAll(file, {{"PORT", ""}})),
              HasSubstr("line 3: a and b have different ports for ssh"));
  EXPECT_EQ(Load(absl::StrReplaceAll(file, {{"PORT", "hipvet_port=7000"}})),
            "a=10.0.0.1 b=10.0.0.1:7000");
}

TEST(Ansible, LosesNoHostToAMergeKeyOrASecondDocument) {
  EXPECT_EQ(Load("g:\n  hosts: &g\n    a:\nh:\n  hosts:\n    <<: *g\n    b:\n", {"h"}), "a b");
  EXPECT_EQ(Load("---\ng:\n  hosts: a\n---\ng:\n  hosts: b\n"), "a b");
}

TEST(File, ReadsListsAndHostfiles) {
  EXPECT_EQ(Load("a b=10.0.0.2\nc=[::1]:7000 slots=2\nd=unix:/s"),
            "a b=10.0.0.2 c=[::1]:7000 d=unix:/s");
  EXPECT_EQ(Load("// rack 1\na username=me max-slots=4 // spare\nb\tcount=2"), "a b");
  EXPECT_EQ(Load("# fleet\n\n a[1-2]:7000 # rack\nb c,d\n[::1]\n"),
            "a1:7000 a2:7000 b c d [::1]=::1");
  EXPECT_EQ(Load("a slots=8 max_slots=8\nme@b slots = 2\na\nc port=22"), "a b c");
}

TEST(File, ReadsKubectl) {
  EXPECT_EQ(Load("node/a\nnode/b\n"), "a b");
  EXPECT_EQ(Load("NAME STATUS ROLES AGE VERSION\na Ready <none> 5d v1.31.0\n"), "a");
  EXPECT_EQ(Load("a Ready,SchedulingDisabled gpu 5d v1.31.0 10.0.0.1 <none> Ubuntu 22.04 6.8 cri"),
            "a=10.0.0.1");
  EXPECT_EQ(Load("NAME STATUS ROLES AGE VERSION GPU ZONE\na Ready <none> 5d v1.31.0 true z1\n"
                 "b Ready <none> 5d v1.31.0 true z2\n"),
            "a b");
  const std::string nodes = R"({"apiVersion": "v1", "kind": "List", "items": [
    {"kind": "Node", "metadata": {"name": "a", "labels": {"amd.com/gpu": "true"}},
     "status": {"addresses": [{"type": "Hostname", "address": "a"},
                              {"type": "InternalIP", "address": "10.0.0.1"}]}},
    {"kind": "Node", "metadata": {"name": "b", "labels": {"amd.com/gpu": "false"}}}]})";
  EXPECT_EQ(Load(nodes), "a=10.0.0.1 b");
  EXPECT_EQ(Load(nodes, {"amd.com/gpu=true"}), "a=10.0.0.1");
  EXPECT_THAT(Load(absl::StrReplaceAll(nodes, {{"\"Node\"", "\"Pod\""}})),
              HasSubstr("found a 'Pod'"));
  EXPECT_THAT(Load("No resources found\n"), HasSubstr("error"));
}

TEST(File, ReadsStandardInput) {
  const test::TempDir folder;
  ASSERT_NE(std::freopen(folder.Write("input", "a[1-2]\n").c_str(), "r", stdin), nullptr);
  EXPECT_EQ(Show(LoadInventory({.expressions = {"b"}, .files = {"-"}})), "a1 a2 b");
}

TEST(File, ReadsTheSameHoweverItWasSaved) {
  for (const char* file : {"fleet.ini", "fleet.yml", "fleet.yml.json"}) {
    const std::string text = ReadFile(kData + file).value();
    const std::string windows = absl::StrReplaceAll(text, {{"\n", " \r\n"}});
    std::string little = "\xff\xfe";
    std::string big = "\xfe\xff";
    for (const char c : windows) little += {c, '\0'}, big += {'\0', c};
    ASSERT_THAT(Load(text), HasSubstr("login=10.0.0.9"));
    for (const std::string& variant : {"\xef\xbb\xbf" + windows, little, big}) {
      EXPECT_EQ(Load(variant), Load(text)) << file;
    }
  }
}

TEST(File, NamesTheBadLine) {
  for (const auto& [content, cause] : std::map<std::string, std::string>{
           {"", "has no hosts"},
           {"# nothing\n\n", "has no hosts"},
           {"a\n\nb[2-1]\n", "line 3: range '2-1'"},
           {"a\nb$\n", "line 2: 'b$' is not a host"},
           {"a\nNodeName=b\n", "line 2: for Slurm's nodes"},
           {"a\nslots=8\n", "line 2: 'slots=8' is not NAME=ADDRESS"},
           {"[g]\na junk\n", "line 2: expected key=value"},
           {"[g]\na[1-3]\n", "line 2: range '1-3' is not like 01:16"},
           {"[g]\na\n[p:children]\ngg\n", "line 4: there is no group 'gg'"},
           {"[g:kids]\na\n", "line 1: "},
           {"[g]\na ansible_host={{x}}\n", "line 2: the address of a is the template"},
           {"[a:children]\nb\n[b:children]\na\n", "contain each other"},
           {"all:\n  host:\n    a:\n", "line 2: a group has hosts, children and vars"},
           {"all:\n  hosts:\n    - a\n", "line 2: expected lines like 'name:'"},
           {"all:\n  hosts: [a\n", "bad YAML"},
           {"all:\n\thosts:\n\t\ta:\n", "line 2: indent YAML with spaces"},
           {"all: &x\n  children:\n    b: *x\n", "line 3: no anchor 'x'"},
           {"{\n\"items\": [,\n", "line 2: bad JSON"},
           {std::string("a\0b", 3), "is not text"},
       }) {
    EXPECT_THAT(Load(content), HasSubstr(cause)) << content;
  }
  EXPECT_THAT(Show(LoadInventory({.files = {"absent"}})), HasSubstr("absent: No such file"));
}

TEST(Selection, TakesGroupsAndExclusions) {
  const std::string file =
      "[g]\na[1:3]\n[h]\nb ansible_host=10.0.0.1\nalias ansible_host=10.0.0.1\n[i]\nc";
  EXPECT_EQ(Load(file, {"g", "i"}, {"a[2-9]"}), "a1 c");
  EXPECT_EQ(Load(file, {}, {"10.0.0.1", "A1"}), "a2 a3 c");
  EXPECT_EQ(Load(file, {}, {"alias"}), "a1 a2 a3 c");
  EXPECT_EQ(Load("a:[1-2] b:[1-2]", {}, {"a,b:2"}), "b:1");
  EXPECT_THAT(Load(file, {"gg"}), HasSubstr("no group 'gg'; it has 'all', 'g'"));
  EXPECT_THAT(Load(file, {"i"}, {"c"}), HasSubstr("every host is excluded"));
  EXPECT_THAT(Show(LoadInventory({.expressions = {"a"}, .groups = {"g"}})),
              HasSubstr("needs --inventory"));
}

TEST(Fold, FoldsAsNodesetDoes) {
  EXPECT_EQ(FoldHosts(Names{"n08", "n09", "n10", "n11", "n7", "n100", "r1g1", "r1g2", "r2g1",
                            "r2g2", "r3g1"}),
            "n[7,08-11,100],r[1-2]g[1-2],r3g1");
  EXPECT_EQ(FoldHosts(NamesOf("rack[1-4]-gpu[01-16]")), "rack[1-4]-gpu[01-16]");
  EXPECT_EQ(FoldHosts(NamesOf("127.0.0.1:[7001-7003],login")), "127.0.0.1:[7001-7003],login");
}

TEST(Fold, ExpandsToTheSameNames) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  // `$` is a number, and `%` one that may be padded.
  const Names shapes = {"n%", "r%-g%", "%x", "10.0.$.$", "[fd00::$]:$", "$::$", "h:$", "a%b%c%"};
  for (int round = 0; round < 300; ++round) {
    std::set<std::string> names;
    for (int count = 1 + random() % 60; count > 0; --count) {
      std::string name;
      for (const char c : shapes[random() % (1 + round % shapes.size())]) {
        if (c == '%' && random() % 4 == 0) name += '0';
        name += c == '$' || c == '%' ? absl::StrCat(7 + random() % 5) : std::string(1, c);
      }
      names.insert(name);
    }
    const std::string folded = FoldHosts(names);
    EXPECT_THAT(NamesOf(folded), ::testing::ElementsAreArray(names)) << folded;
  }
}

TEST(File, DamageGivesHostsOrAHarmlessError) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  const std::string_view marks = "[]:,-/!&^#={}\"'\n *0a\x1b";
  for (const char* file : {"fleet.ini", "fleet.yml", "fleet.yml.json"}) {
    const std::string text = ReadFile(kData + file).value();
    for (int round = 0; round < 200; ++round) {
      std::string damaged = text;
      for (int i = 0; i < 3; ++i) damaged[random() % text.size()] = marks[random() % marks.size()];
      const std::string shown = Load(damaged);
      EXPECT_TRUE(!shown.empty() && std::ranges::all_of(shown, ::isprint)) << shown;
    }
  }
}

}  // namespace
}  // namespace hipvet

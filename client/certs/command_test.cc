#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <openssl/crypto.h>

#include "absl/time/clock.h"
#include "client/certs/signing.h"
#include "common/credentials/certificate.h"
#include "tests/support/process.h"

namespace hipvet::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
namespace fs = std::filesystem;

class Certs : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(Certify({"init"}).exit_code, 0); }

  Finished Certify(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"install/bin/hipvet", "certs"});
    arguments.insert(arguments.end(), {"--dir", pki.path()});
    return RunToEnd({arguments});
  }
  Certificate In(std::string_view tls_dir) const {
    return TlsFiles::Read(pki / tls_dir)->Check(pki / tls_dir).value();
  }
  int DaysLeft(std::string_view tls_dir) const {
    return (In(tls_dir).expiry + absl::Hours(12) - absl::Now()) / absl::Hours(24);
  }

  TempDir pki;
};

TEST_F(Certs, IssuesHostsAndNamedClientsWithPrivateKeys) {
  ASSERT_EQ(Certify({"issue", "--hosts", "gpu[01-02]:7000,gpu01:7001,[::1]", "--extra-name",
                     "10.0.0.1", "--extra-name", "*.fleet", "--days", "30"})
                .exit_code,
            0);
  ASSERT_EQ(Certify({"issue", "--client", "wall", "--role", "viewer"}).exit_code, 0);
  EXPECT_THAT(In("hosts/gpu02").alternative_names, ElementsAre("gpu02", "10.0.0.1", "*.fleet"));
  EXPECT_EQ(DaysLeft("hosts/::1"), 30);
  EXPECT_TRUE(In("hosts/gpu01").for_hosts);
  EXPECT_FALSE(In("hosts/gpu01").for_clients);
  EXPECT_FALSE(In("operator").for_hosts);
  EXPECT_THAT(In("operator").units, ElementsAre(kOperatorUnit));
  EXPECT_THAT(In("clients/wall").units, ElementsAre(kViewerUnit));
  for (const char* key : {"ca/1.key", "operator/tls.key", "hosts/gpu01/tls.key"}) {
    EXPECT_EQ(fs::status(pki / key).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  }
}

TEST_F(Certs, OnlyRenewalReplacesAKey) {
  ASSERT_EQ(Certify({"issue", "--hosts", "a,b", "--extra-name", "x", "--client", "c"}).exit_code,
            0);
  const auto keys = [&] {
    return std::vector{pki.Read("ca/1.key"), pki.Read("hosts/b/tls.key"),
                       pki.Read("clients/c/tls.key")};
  };
  const std::vector<std::string> before = keys();
  const std::string key_of_a = pki.Read("hosts/a/tls.key");
  EXPECT_THAT(Certify({"init"}).err, HasSubstr("already has a CA"));
  EXPECT_THAT(Certify({"issue", "--hosts", "b,new"}).out, HasSubstr("kept"));
  EXPECT_THAT(Certify({"issue", "--hosts", "b", "--extra-name", "y"}).err, HasSubstr("renew"));
  EXPECT_THAT(Certify({"issue", "--client", "c", "--role", "viewer"}).err,
              HasSubstr("another role"));
  EXPECT_THAT(Certify({"renew", "--hosts", "b,absent"}).err, HasSubstr("has not been issued"));

  EXPECT_EQ(Certify({"renew", "--hosts", "a", "--extra-name", "y", "--days", "7"}).exit_code, 0);
  EXPECT_NE(pki.Read("hosts/a/tls.key"), key_of_a);
  EXPECT_THAT(In("hosts/a").alternative_names, ElementsAre("a", "x", "y"));
  EXPECT_EQ(DaysLeft("hosts/a"), 7);
  EXPECT_EQ(keys(), before);
}

TEST_F(Certs, AnOldCaIsRetiredOnlyOnceNothingNeedsIt) {
  ASSERT_EQ(Certify({"issue", "--client", "wall", "--role", "viewer"}).exit_code, 0);
  ASSERT_EQ(Certify({"add-ca"}).exit_code, 0);
  EXPECT_EQ(pki.Read("operator/ca.crt"), pki.Read("ca/1.crt") + pki.Read("ca/2.crt"));
  EXPECT_THAT(Certify({"retire-ca"}).err, HasSubstr("from an older CA"));
  ASSERT_EQ(Certify({"renew"}).exit_code, 0);
  ASSERT_EQ(Certify({"retire-ca"}).exit_code, 0);
  EXPECT_EQ(pki.Read("clients/wall/ca.crt"), pki.Read("ca/2.crt"));
  EXPECT_THAT(In("clients/wall").units, ElementsAre(kViewerUnit));
}

TEST_F(Certs, ACaIsAddedToAListThatLacksItsLastNewline) {
  const std::string list = pki.Read("ca.crt");
  pki.Write("ca.crt", list.substr(0, list.size() - 1));
  ASSERT_EQ(Certify({"add-ca"}).exit_code, 0);
  EXPECT_EQ(pki.Read("operator/ca.crt"), list + pki.Read("ca/2.crt"));
}

TEST(Signing, LeavesOpenSslStandingAtExit) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // In a new process, where this is its first use.
  const auto sign_and_exit = [] {
    const bool made = Sign({Role::kAuthority, "ca"}, absl::Now(), nullptr).ok();
    OPENSSL_atexit([] { _exit(1); });
    std::exit(made ? 0 : 2);
  };
  EXPECT_EXIT(sign_and_exit(), ::testing::ExitedWithCode(0), "");
}

TEST_F(Certs, ANameCannotLeaveItsFolder) {
  for (const char* name : {"../ca", "..", "a/b", "a b", ""}) {
    const Finished finished = Certify({"issue", "--client", name});
    EXPECT_EQ(finished.exit_code, 2) << name;
  }
  EXPECT_EQ(Certify({"issue"}).exit_code, 2);
  EXPECT_FALSE(fs::exists(pki / "clients"));
}

}  // namespace
}  // namespace hipvet::test

// Who gets in, and what they may do.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <pwd.h>

#include "absl/strings/str_cat.h"
#include "common/credentials/credentials.h"
#include "common/files/files.h"
#include "tests/daemon/client.h"
#include "tests/daemon/programs.h"
#include "tests/daemon/stage.h"
#include "tests/support/test_pki.h"

namespace hipvet::test {
namespace {

using absl::StatusCode;
using ::testing::HasSubstr;
namespace fs = std::filesystem;

constexpr absl::Duration kYear = absl::Hours(24 * 365);

class Security : public ::testing::Test {
 protected:
  void Start(std::vector<std::string> flags = {}) {
    DaemonOptions options = stage.Options(std::move(flags));
    options.tls_dir = pki.Host();
    daemon.emplace(options);
  }
  // The certificate and key of one folder, trusting this test's hosts.
  TlsFiles Presenting(const std::string& tls_dir) {
    TlsFiles files = TlsFiles::Read(tls_dir).value();
    files.authorities = TlsFiles::Read(pki.Host())->authorities;
    return files;
  }
  StatusCode Look(const TlsFiles& files) {
    return Client(daemon->address(), files).List().status().code();
  }
  StatusCode Operate(const TlsFiles& files) {
    return Client(daemon->address(), files).Create("job", spec).status().code();
  }

  // As a company's CA might issue it: good for both ends, and with no role.
  std::string CorporateCertificate(const std::string& name) {
    const std::string folder = stage.folder() / name;
    const fs::path authority = fs::path(pki.Operator()).parent_path() / "ca";
    fs::create_directory(folder);
    fs::copy_file(pki.Operator() + "/ca.crt", folder + "/ca.crt");
    const Finished made = RunToEnd({{kOpenssl,   "req",
                                     "-x509",    "-newkey",
                                     "rsa:2048", "-noenc",
                                     "-config",  "/dev/null",
                                     "-subj",    "/CN=" + name,
                                     "-addext",  "subjectAltName=URI:spiffe://corp/" + name,
                                     "-CA",      authority / "1.crt",
                                     "-CAkey",   authority / "1.key",
                                     "-keyout",  folder + "/tls.key",
                                     "-out",     folder + "/tls.crt"}});
    EXPECT_EQ(made.exit_code, 0) << made;
    return folder;
  }

  Stage stage;
  TestPki pki;
  std::optional<Daemon> daemon;
  const v1::JobSpec spec = Spec({CasesOf(v1::SCOPE_GPU)[0]});
};

TEST_F(Security, AMissingForeignExpiredOrHostCertificateGetsNothing) {
  Start();
  const TestPki foreign;
  EXPECT_EQ(Client(daemon->address()).Create("job", spec).status().code(),
            StatusCode::kUnavailable);
  for (const TlsFiles& files :
       {TlsFiles{.authorities = Presenting(pki.Host()).authorities}, Presenting(foreign.Operator()),
        Presenting(pki.Issue({Role::kOperator, "late"}, -absl::Hours(1))),
        Presenting(pki.Host())}) {
    EXPECT_EQ(Look(files), StatusCode::kUnavailable) << files.chain;
    EXPECT_EQ(Operate(files), StatusCode::kUnavailable) << files.chain;
  }
  EXPECT_EQ(Client(daemon->address(), pki.Operator()).List()->jobs_size(), 0);
}

TEST_F(Security, AClientRefusesAForeignMisnamedOrOperatorsCertificateOnAHost) {
  Start();
  TlsFiles trusting_another = Presenting(pki.Operator());
  trusting_another.authorities = TlsFiles::Read(TestPki().Operator())->authorities;
  EXPECT_EQ(Look(trusting_another), StatusCode::kUnavailable);

  DaemonOptions options = stage.Options();
  options.tls_dir = pki.Issue({Role::kHost, "fleet"});
  daemon.emplace(options);
  EXPECT_EQ(Look(Presenting(pki.Operator())), StatusCode::kUnavailable);
  EXPECT_TRUE(Client(daemon->address(), Presenting(pki.Operator()), "fleet").List().ok());

  // hipvetd will not serve with a client's certificate, so another program does.
  const std::string impostor = pki.Issue({Role::kOperator, "localhost"});
  EXPECT_THAT(HostCredentials::Load(impostor, {}).status().message(), HasSubstr("not a host's"));
  Process server({{kOpenssl, "s_server", "-accept", "127.0.0.1:0", "-www", "-alpn", "h2", "-cert",
                   impostor + "/tls.crt", "-key", impostor + "/tls.key"}});
  ASSERT_TRUE(server.WaitForOutput("ACCEPT 127.0.0.1:"));
  const std::string out = server.out();
  const std::string address = absl::StrCat("127.0.0.1:", std::stoi(out.substr(out.rfind(':') + 1)));
  EXPECT_THAT(Client(address, Presenting(pki.Operator()), "localhost").List().status().message(),
              HasSubstr("certificate purpose"));
}

TEST_F(Security, UnfitFilesAreNamedBeforeAnyConnection) {
  EXPECT_THAT(ClientCredentials(pki.Host()).status().message(), HasSubstr("not a client's"));
  EXPECT_THAT(ClientCredentials(pki.Issue({Role::kViewer, "late"}, -kYear)).status().message(),
              HasSubstr("expired on"));
  const std::string tls_dir = pki.Operator();
  fs::copy_file(pki.Host() + "/tls.key", tls_dir + "/tls.key",
                fs::copy_options::overwrite_existing);
  EXPECT_THAT(ClientCredentials(tls_dir).status().message(), HasSubstr("not the key of tls.crt"));
  fs::resize_file(tls_dir + "/ca.crt", 100);
  EXPECT_THAT(ClientCredentials(tls_dir).status().message(), HasSubstr("ca.crt is not"));
  fs::remove(tls_dir + "/tls.crt");
  EXPECT_THAT(ClientCredentials(tls_dir).status().message(), HasSubstr("tls.crt: No such file"));
}

TEST_F(Security, AViewerCanLookButNotStartOrCancel) {
  Start();
  Client alice(daemon->address(), pki.Issue({Role::kOperator, "alice"}));
  Client viewer(daemon->address(), pki.Issue({Role::kViewer, "dashboard"}));
  const std::string id = alice.Run(spec).job().id();
  EXPECT_EQ(viewer.Follow(id).job().requester(), "alice");
  EXPECT_TRUE(viewer.Describe().ok());
  EXPECT_EQ(viewer.Create("mine", spec).status().code(), StatusCode::kPermissionDenied);
  EXPECT_EQ(viewer.Cancel(id).status().code(), StatusCode::kPermissionDenied);
}

TEST_F(Security, AnAllowListLetsACorporateCaServe) {
  const std::string ci = CorporateCertificate("ci");
  Start();
  EXPECT_EQ(Look(Presenting(ci)), StatusCode::kPermissionDenied);
  const Finished health = RunToEnd({{kGrpcurl, "-cacert", ci + "/ca.crt", "-cert", ci + "/tls.crt",
                                     "-key", ci + "/tls.key", daemon->address(), "list"}});
  EXPECT_THAT(health.err, HasSubstr("PermissionDenied"));

  Start({"--allow-operator", "spiffe://corp/ci", "--allow-operator", "only-looks", "--allow-viewer",
         "grafana"});
  EXPECT_EQ(Client(daemon->address(), ci).Run(spec).job().requester(), "spiffe://corp/ci");
  for (const std::string& viewer :
       {CorporateCertificate("grafana"), pki.Issue({Role::kViewer, "only-looks"})}) {
    EXPECT_EQ(Look(Presenting(viewer)), StatusCode::kOk);
    EXPECT_EQ(Operate(Presenting(viewer)), StatusCode::kPermissionDenied);
  }
  EXPECT_EQ(Look(Presenting(pki.Operator())), StatusCode::kPermissionDenied);
}

TEST_F(Security, AConnectionDoesNotOutlastItsCertificate) {
  Start();
  Client client(daemon->address(), pki.Issue({Role::kOperator, "brief"}, absl::Seconds(3)));
  absl::Status status;
  EXPECT_TRUE(Eventually([&] { return !(status = client.List().status()).ok(); }));
  EXPECT_THAT(status.message(), HasSubstr("expired"));
}

TEST_F(Security, CertificatesAndCasChangeWithoutARestart) {
  Start();
  const TlsFiles old_operator = TlsFiles::Read(pki.Operator()).value();
  const auto expiry = [&] {
    return absl::FromUnixSeconds(
        Client(daemon->address(), pki.Operator()).Describe()->certificate_expire_time().seconds());
  };
  ASSERT_TRUE(pki.pki().AddAuthority().ok());
  ASSERT_TRUE(pki.pki().Renew(pki.Operator(), kYear).ok());
  EXPECT_EQ(Look(old_operator), StatusCode::kOk);
  EXPECT_EQ(Look(Presenting(pki.Operator())), StatusCode::kOk);

  // Half of a renewal leaves the old certificate in use.
  const absl::Time old_expiry = expiry();
  ASSERT_TRUE(WriteFileAtomically(pki.Host() + "/tls.key", old_operator.key).ok());
  EXPECT_EQ(expiry(), old_expiry);
  EXPECT_THAT(daemon->process().err(), HasSubstr("certificate_kept"));

  ASSERT_TRUE(pki.pki().Renew(pki.Host(), 2 * kYear).ok());
  EXPECT_GE(expiry(), old_expiry + kYear);
  EXPECT_EQ(Look(old_operator), StatusCode::kUnavailable);  // It does not trust the new CA.
  TlsFiles old_key = old_operator;
  old_key.authorities = Presenting(pki.Host()).authorities;
  EXPECT_EQ(Look(old_key), StatusCode::kOk);
  ASSERT_TRUE(pki.pki().RetireOldAuthorities().ok());
  EXPECT_EQ(Look(old_key), StatusCode::kUnavailable);
  EXPECT_EQ(Look(Presenting(pki.Operator())), StatusCode::kOk);
}

TEST_F(Security, OneClientsRateDoesNotCostAnother) {
  Start({"--max-request-rate", "1"});
  Client eager(daemon->address(), pki.Issue({Role::kViewer, "eager"}));
  int served = 0;
  while (served < 1000 && eager.List().ok()) ++served;
  EXPECT_GE(served, 5);
  EXPECT_LT(served, 1000);
  EXPECT_EQ(Look(Presenting(pki.Operator())), StatusCode::kOk);
}

TEST_F(Security, TheUnixSocketIsItsUsersOrAGroups) {
  const std::string socket = stage.folder() / "socket";
  Start({"--listen", "unix:" + socket});
  constexpr fs::perms kOwner = fs::perms::owner_read | fs::perms::owner_write;
  EXPECT_EQ(fs::status(socket).permissions(), kOwner);
  const passwd* me = getpwuid(geteuid());
  EXPECT_EQ(Client("unix:" + socket).Run(spec).job().requester(),
            me != nullptr ? me->pw_name : absl::StrCat("uid ", geteuid()));

  const Finished unknown = RunToEnd({{"install/bin/hipvetd", "--listen", "unix:" + socket + "2",
                                      "--state-dir", stage.folder() / "s", "--socket-group", "?"}});
  EXPECT_THAT(unknown.err, HasSubstr("there is no group"));
  Start({"--listen", "unix:" + socket, "--socket-group", absl::StrCat(getegid())});
  EXPECT_EQ(fs::status(socket).permissions(),
            kOwner | fs::perms::group_read | fs::perms::group_write);
}

}  // namespace
}  // namespace hipvet::test

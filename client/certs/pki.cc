#include "client/certs/pki.h"

#include <algorithm>
#include <random>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/credentials/certificate.h"
#include "common/files/files.h"
#include "common/status_macros.h"

namespace hipvet {
namespace {

namespace fs = std::filesystem;

constexpr absl::Duration kAuthorityLifetime = absl::Hours(24 * 3650);

bool Exists(const fs::path& path) {
  std::error_code error;
  return fs::exists(path, error);
}

// Names become folders, so they may hold nothing that a path gives meaning to.
absl::Status CheckName(std::string_view name, Role role) {
  const bool is_host = role == Role::kHost;
  const std::string_view marks = is_host ? "._-:" : "._-@";
  const std::string_view rest = is_host ? absl::StripPrefix(name, "*.") : name;
  const auto allowed = [&](char c) {
    return absl::ascii_isalnum(c) || marks.find(c) != std::string_view::npos;
  };
  const size_t limit = is_host ? 253 : 64;
  if (!rest.empty() && rest[0] != '.' && name.size() <= limit &&
      std::ranges::all_of(rest, allowed)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat("'", absl::CHexEscape(name),
                                                 "' is not a name: use up to ", limit,
                                                 " letters, digits and ", marks));
}

absl::StatusOr<Subject> SubjectIn(const fs::path& tls_dir) {
  ASSIGN_OR_RETURN(const std::string certificate, ReadFile(tls_dir / "tls.crt"));
  ASSIGN_OR_RETURN(Subject subject, SubjectOf(certificate),
                   _.SetPrepend() << (tls_dir / "tls.crt").native() << " is ");
  return subject;
}

bool HasName(const Subject& subject, const std::string& name) {
  return name == subject.name || std::ranges::count(subject.extra_names, name) > 0;
}

fs::path AuthorityFile(const fs::path& folder, int generation, std::string_view suffix) {
  return folder / "ca" / absl::StrCat(generation, suffix);
}

int NewestGeneration(const fs::path& folder) {
  int newest = 0;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / "ca", error)) {
    const fs::path& file = entry.path();
    int generation = 0;
    if (file.extension() == ".key" && absl::SimpleAtoi(file.stem().native(), &generation)) {
      newest = std::max(newest, generation);
    }
  }
  return newest;
}

}  // namespace

absl::StatusOr<Pki> Pki::Create(const fs::path& folder) {
  if (NewestGeneration(folder) > 0 || Exists(folder / "ca.crt")) {
    return absl::AlreadyExistsError(absl::StrCat(folder.native(), " already has a CA"));
  }
  RETURN_IF_ERROR(CreateFolder(folder / "ca"));
  Pki pki(folder);
  RETURN_IF_ERROR(pki.AddAuthority());
  return pki;
}

absl::StatusOr<Pki> Pki::Open(const fs::path& folder) {
  Pki pki(folder);
  pki.generation_ = NewestGeneration(folder);
  if (pki.generation_ == 0) {
    return absl::NotFoundError(absl::StrCat(
        folder.native(), " has no CA that can be read; make one with `hipvet certs init`"));
  }
  ASSIGN_OR_RETURN(pki.signer_.key, ReadFile(AuthorityFile(folder, pki.generation_, ".key")));
  ASSIGN_OR_RETURN(pki.signer_.certificate,
                   ReadFile(AuthorityFile(folder, pki.generation_, ".crt")));
  ASSIGN_OR_RETURN(pki.trusted_, ReadFile(folder / "ca.crt"));
  // Someone may have pasted another CA in, and ours are appended.
  if (!pki.trusted_.ends_with('\n')) pki.trusted_ += '\n';
  return pki;
}

fs::path Pki::FolderOf(const Subject& subject) const {
  if (subject.role == Role::kHost) return folder_ / "hosts" / subject.name;
  return subject.name == "operator" ? folder_ / "operator" : folder_ / "clients" / subject.name;
}

std::vector<fs::path> Pki::Issued() const {
  std::vector<fs::path> folders = {folder_ / "operator"};
  for (const std::string_view group : {"clients", "hosts"}) {
    std::error_code error;
    folders.insert(folders.end(), fs::directory_iterator(folder_ / group, error), {});
  }
  std::erase_if(folders, [](const fs::path& tls_dir) { return !Exists(tls_dir / "tls.crt"); });
  std::ranges::sort(folders);
  return folders;
}

absl::StatusOr<bool> Pki::Issue(const Subject& subject, absl::Duration lifetime) const {
  RETURN_IF_ERROR(CheckName(subject.name, subject.role));
  const fs::path tls_dir = FolderOf(subject);
  if (!Exists(tls_dir / "tls.key")) {
    RETURN_IF_ERROR(Write(subject, lifetime, tls_dir, /*replace=*/false));
    return true;
  }
  ASSIGN_OR_RETURN(const Subject existing, SubjectIn(tls_dir));
  if (existing.role != subject.role) {
    return absl::AlreadyExistsError(
        absl::StrCat(tls_dir.native(), " is already issued with another role"));
  }
  for (const std::string& name : subject.extra_names) {
    if (HasName(existing, name)) continue;
    return absl::AlreadyExistsError(absl::StrCat(tls_dir.native(), " is already issued without ",
                                                 name, "; add it with `hipvet certs renew`"));
  }
  return false;
}

absl::Status Pki::Renew(const fs::path& tls_dir, absl::Duration lifetime,
                        const std::vector<std::string>& extra_names) const {
  ASSIGN_OR_RETURN(Subject subject, SubjectIn(tls_dir));
  for (const std::string& name : extra_names) {
    if (subject.role == Role::kHost && !HasName(subject, name)) subject.extra_names.push_back(name);
  }
  return Write(subject, lifetime, tls_dir, /*replace=*/true);
}

absl::Status Pki::Write(const Subject& subject, absl::Duration lifetime, const fs::path& tls_dir,
                        bool replace) const {
  for (const std::string& name : subject.extra_names) {
    RETURN_IF_ERROR(CheckName(name, subject.role));
  }
  ASSIGN_OR_RETURN(
      const Certificate authority, ParseCertificate(signer_.certificate),
      _.SetPrepend() << AuthorityFile(folder_, generation_, ".crt").native() << " is ");
  if (authority.expiry < absl::Now()) {
    return absl::FailedPreconditionError("the CA has expired; run `hipvet certs add-ca`");
  }
  // A certificate that outlived its CA would stop working with no warning from `hipvet status`.
  const absl::Time expiry = std::min(absl::Now() + lifetime, authority.expiry);
  ASSIGN_OR_RETURN(const KeyPair pair, Sign(subject, expiry, &signer_));
  RETURN_IF_ERROR(CreateFolder(tls_dir));
  RETURN_IF_ERROR(WriteFileAtomically(tls_dir / "ca.crt", trusted_));
  RETURN_IF_ERROR(WriteFileAtomically(tls_dir / "tls.crt", pair.certificate));
  return WriteFileAtomically(tls_dir / "tls.key", pair.key, {.mode = 0600, .replace = replace});
}

absl::Status Pki::AddAuthority() {
  // Verifiers look a CA up by its name, so no two may share one.
  const std::string name = absl::StrCat("hipvet CA ", absl::Hex(std::random_device()()));
  ASSIGN_OR_RETURN(signer_,
                   Sign({Role::kAuthority, name}, absl::Now() + kAuthorityLifetime, nullptr));
  ++generation_;
  // The key is what makes a CA the signer, so it comes last.
  RETURN_IF_ERROR(
      WriteFileAtomically(AuthorityFile(folder_, generation_, ".crt"), signer_.certificate));
  RETURN_IF_ERROR(Trust(trusted_ + signer_.certificate));
  return WriteFileAtomically(AuthorityFile(folder_, generation_, ".key"), signer_.key,
                             {.mode = 0600, .replace = false});
}

absl::Status Pki::RetireOldAuthorities() {
  for (const fs::path& tls_dir : Issued()) {
    ASSIGN_OR_RETURN(const std::string certificate, ReadFile(tls_dir / "tls.crt"));
    if (IsSignedBy(certificate, signer_.certificate)) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        tls_dir.native(), " is from an older CA; renew it first, or remove it to revoke it"));
  }
  return Trust(signer_.certificate);
}

absl::Status Pki::Trust(std::string authorities) {
  trusted_ = std::move(authorities);
  for (const fs::path& tls_dir : Issued()) {
    RETURN_IF_ERROR(WriteFileAtomically(tls_dir / "ca.crt", trusted_));
  }
  return WriteFileAtomically(folder_ / "ca.crt", trusted_);
}

}  // namespace hipvet

#include "tests/support/temp_dir.h"

#include <cstdlib>

#include "absl/log/check.h"
#include "common/files/files.h"

namespace hipvet::test {

TempDir::TempDir() {
  std::string name = "/tmp/hipvet-test-XXXXXX";
  PCHECK(mkdtemp(name.data()) != nullptr);
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::Write(std::string_view name, std::string_view content) const {
  const std::filesystem::path file = path_ / name;
  CHECK_OK(CreateFolder(file.parent_path()));
  CHECK_OK(WriteFileAtomically(file, content));
  return file;
}

std::string TempDir::Read(std::string_view name) const {
  return ReadFile(path_ / name).value_or("");
}

}  // namespace hipvet::test

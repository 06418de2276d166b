#ifndef HIPVET_COMMON_SQLITE_DATABASE_H_
#define HIPVET_COMMON_SQLITE_DATABASE_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

struct sqlite3;       // NOLINT(readability-identifier-naming)
struct sqlite3_stmt;  // NOLINT(readability-identifier-naming)

namespace hipvet {

// A connection to SQLite, for one thread at a time. A full or failing disk is RESOURCE_EXHAUSTED,
// a damaged file DATA_LOSS, and a statement that does not fit the file INTERNAL.
class Database {
 public:
  // Strings are bound as blobs.
  using Value = std::variant<int64_t, std::string_view>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    int64_t Integer(int column) const;
    // Valid until the next row.
    std::string_view Bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };
  using RowReader = absl::FunctionRef<absl::Status(const Row&)>;

  // An empty path gives a temporary database, which is gone once closed.
  static absl::StatusOr<std::unique_ptr<Database>> Open(const std::string& path, bool create);
  Database(const Database&) = delete;
  ~Database();

  // Leaves the write-ahead log for the next connection: closing is then quick, and a damaged file
  // stays as it was found.
  absl::Status SkipCheckpointOnClose();

  // Any number of statements, without values.
  absl::Status Script(const char* sql);

  // One statement, with a value for each `?`. It is compiled once.
  absl::Status Run(std::string_view sql, std::initializer_list<Value> values = {});
  absl::Status Run(std::string_view sql, std::initializer_list<Value> values, RowReader read);

  // The first column of the last row, or zero if there is none.
  absl::StatusOr<int64_t> Integer(std::string_view sql, std::initializer_list<Value> values = {});

  // Keeps all that `body` wrote, or none of it.
  absl::Status Transaction(absl::FunctionRef<absl::Status()> body);

 private:
  explicit Database(std::string path) : path_(std::move(path)) {}
  absl::Status Check(int code) const;

  std::string path_;
  sqlite3* connection_ = nullptr;
  absl::flat_hash_map<std::string, sqlite3_stmt*> statements_;
};

}  // namespace hipvet

#endif  // HIPVET_COMMON_SQLITE_DATABASE_H_

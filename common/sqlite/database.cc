#include "common/sqlite/database.h"

#include <sqlite3.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"

namespace hipvet {
namespace {

constexpr int kLockWaitMilliseconds = 30'000;

int Bind(sqlite3_stmt* statement, int index, const Database::Value& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) {
    return sqlite3_bind_int64(statement, index, *number);
  }
  const std::string_view bytes = std::get<std::string_view>(value);
  // A null pointer would bind NULL.
  return sqlite3_bind_blob64(statement, index, bytes.empty() ? "" : bytes.data(), bytes.size(),
                             SQLITE_STATIC);
}

}  // namespace

int64_t Database::Row::Integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string_view Database::Row::Bytes(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const std::string& path, bool create) {
  std::unique_ptr<Database> database(new Database(path));
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);
  RETURN_IF_ERROR(
      database->Check(sqlite3_open_v2(path.c_str(), &database->connection_, flags, nullptr)));
  sqlite3_busy_timeout(database->connection_, kLockWaitMilliseconds);
  return database;
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(connection_);
}

absl::Status Database::SkipCheckpointOnClose() {
  return Check(sqlite3_db_config(connection_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr));
}

absl::Status Database::Script(const char* sql) {
  return Check(sqlite3_exec(connection_, sql, nullptr, nullptr, nullptr));
}

absl::Status Database::Run(std::string_view sql, std::initializer_list<Value> values) {
  return Run(sql, values, [](const Row&) { return absl::OkStatus(); });
}

absl::Status Database::Run(std::string_view sql, std::initializer_list<Value> values,
                           RowReader read) {
  sqlite3_stmt*& cached = statements_[sql];
  if (cached == nullptr) {
    RETURN_IF_ERROR(
        Check(sqlite3_prepare_v2(connection_, sql.data(), sql.size(), &cached, nullptr)));
  }
  sqlite3_stmt* const statement = cached;
  const absl::Cleanup reset = [statement] { sqlite3_reset(statement); };
  for (int index = 0; const Value& value : values) {
    RETURN_IF_ERROR(Check(Bind(statement, ++index, value)));
  }
  for (;;) {
    const int code = sqlite3_step(statement);
    if (code != SQLITE_ROW) return Check(code);
    RETURN_IF_ERROR(read(Row(statement)));
  }
}

absl::StatusOr<int64_t> Database::Integer(std::string_view sql,
                                          std::initializer_list<Value> values) {
  int64_t number = 0;
  RETURN_IF_ERROR(Run(sql, values, [&](const Row& row) {
    number = row.Integer(0);
    return absl::OkStatus();
  }));
  return number;
}

absl::Status Database::Transaction(absl::FunctionRef<absl::Status()> body) {
  RETURN_IF_ERROR(Run("BEGIN IMMEDIATE"));
  absl::Status status = body();
  if (status.ok()) status = Run("COMMIT");
  if (!status.ok()) Run("ROLLBACK").IgnoreError();  // Some errors have rolled back already.
  return status;
}

absl::Status Database::Check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_DONE) return absl::OkStatus();
  const std::string message = absl::StrCat(path_, ": ", sqlite3_errmsg(connection_));
  if (code == SQLITE_FULL || code == SQLITE_IOERR) return absl::ResourceExhaustedError(message);
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) return absl::DataLossError(message);
  return code == SQLITE_ERROR ? absl::InternalError(message) : absl::UnavailableError(message);
}

}  // namespace hipvet

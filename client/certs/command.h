#ifndef HIPVET_CLIENT_CERTS_COMMAND_H_
#define HIPVET_CLIENT_CERTS_COMMAND_H_

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}  // namespace CLI

namespace hipvet {

// Adds `certs` and its subcommands. One that is chosen runs while `app` parses, and sets
// `exit_code`.
void AddCertsCommand(CLI::App& app, int& exit_code);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_CERTS_COMMAND_H_

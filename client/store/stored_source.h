#ifndef HIPVET_CLIENT_STORE_STORED_SOURCE_H_
#define HIPVET_CLIENT_STORE_STORED_SOURCE_H_

#include <memory>

#include "client/analysis/run_source.h"
#include "client/store/run_file.h"

namespace hipvet {

// The run as it now stands, with each daemon once, however many names led to it.
std::unique_ptr<RunSource> AsSource(std::unique_ptr<RunFile> file);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_STORE_STORED_SOURCE_H_

#ifndef HIPVET_COMMON_CATALOG_H_
#define HIPVET_COMMON_CATALOG_H_

#include "hipvet/v1/catalog.pb.h"

namespace hipvet {

// This release's scenarios, cases and faults.
const v1::Catalog& BuiltInCatalog();

}  // namespace hipvet

#endif  // HIPVET_COMMON_CATALOG_H_

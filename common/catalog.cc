#include "common/catalog.h"

#include "absl/base/no_destructor.h"
#include "absl/log/check.h"
#include "common/catalog_data.h"

namespace hipvet {

const v1::Catalog& BuiltInCatalog() {
  static const absl::NoDestructor<v1::Catalog> catalog([] {
    v1::Catalog parsed;
    CHECK(parsed.ParseFromString(embedded::catalog_data));
    return parsed;
  }());
  return *catalog;
}

}  // namespace hipvet

#ifndef HIPVET_CLIENT_REPORT_HTML_ELEMENT_H_
#define HIPVET_CLIENT_REPORT_HTML_ELEMENT_H_

#include <pugixml.hpp>
#include <string_view>
#include <vector>

#include "client/report/outline.h"
#include "client/report/safe_text.h"

namespace hipvet {

// The page is built as a tree, so that no text can become markup.
class Element {
 public:
  explicit Element(pugi::xml_node node) : node_(node) {}

  Element Add(const char* tag, std::string_view classes = "") {
    Element child(node_.append_child(tag));
    return classes.empty() ? child : child.Set("class", classes);
  }

  Element Set(const char* attribute, std::string_view value) {
    node_.append_attribute(attribute) = SafeText(value);
    return *this;
  }

  Element Text(std::string_view text) {
    node_.append_child(pugi::node_pcdata).set_value(SafeText(text));
    return *this;
  }

  // Lets the filter find the element by its text, or by the name of any of these hosts.
  Element Filterable(const std::vector<std::string_view>& hosts);

 private:
  pugi::xml_node node_;
};

// The style sheet's name for it.
std::string_view ClassOf(Tone tone);

// A square for each host, and a table of hosts by areas.
void AddHostMap(const v1::Report& report, Element parent);

// The hosts' verdicts as one bar, under that of the baseline if there is one.
void AddVerdictBars(const v1::Report& report, Element parent);

// A box plot for each measurement, under that of the baseline if there is one.
void AddPlots(const v1::Report& report, Element parent);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_REPORT_HTML_ELEMENT_H_

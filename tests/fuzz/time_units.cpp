#include "netcdf/calendar.h"
#include "target.h"

namespace tempe::fuzz {

void time_units(const std::string& from, const std::string& to, const std::string& calendar) {
  const Attributes attrs = {{"units", from}, {"calendar", calendar}};
  netcdf::is_time("t", attrs);
  netcdf::convert_time(from, to, netcdf::calendar_of(attrs));
}

}  // namespace tempe::fuzz

// Tokens and keys, which must reach no command line, log or stored file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/secret_names.hpp"

namespace pinyon::serving {

inline constexpr std::string_view k_hidden = "<hidden>";

class Secrets {
 public:
  /// Those in pinyon's own environment.
  static Secrets of_environment();

  void add(std::string_view value);
  /// Adds the value if the name is a secret's, and the credentials in it if it is a URL.
  void notice(std::string_view name, std::string_view value);

  std::string hide(std::string text) const;
  const std::vector<std::string>& values() const { return m_values; }

 private:
  std::vector<std::string> m_values;  ///< Longest first, since one may hold another.
};

}  // namespace pinyon::serving

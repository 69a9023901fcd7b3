// Kernel names as people read and type them.
#pragma once

#include <string>
#include <string_view>

namespace pinyon {

/// The C++ name behind a mangled one, less AMD's ".kd". Any other name is returned as it is.
std::string demangle(std::string_view name);

/// A demangled name without its list of parameters. A remark such as "Memcpy (Device)" stays.
std::string_view without_parameters(std::string_view name);

/// A demangled name without its return type, parameters and anonymous namespaces.
std::string bare_name(std::string_view name);

/// The name itself if it has at most 100 bytes. A longer one loses its return type, its parameters and
/// inner namespaces, is cut to fit, and ends in '#' and a hash of the whole. The result depends on that
/// name alone, so it is the same in every report, and differs from every other name's.
std::string short_name(std::string_view name);

/// Whether the selector is this (demangled) name: in full, mangled, or as short_name gives it.
bool selects_exactly(std::string_view selector, std::string_view name);

/// As selects_exactly, or the selector is any part of the name or of its short form, in any case.
bool selects(std::string_view selector, std::string_view name);

}  // namespace pinyon

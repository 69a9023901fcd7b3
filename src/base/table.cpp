#include "base/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace pinyon {
namespace {

/// Terminal columns; fmt knows which characters are wide.
std::size_t display_width(std::string_view text) {
  const std::size_t padded_to = 2 * text.size() + 1;
  return padded_to - (fmt::formatted_size("{:{}}", text, padded_to) - text.size());
}

}  // namespace

std::string Style::paint(std::string_view text, Colour which) const {
  constexpr std::array k_codes{0, 1, 2, 32, 31, 33};
  if (!colour || which == Colour::plain) return printable(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", k_codes[static_cast<std::size_t>(which)], printable(text));
}

std::string Style::warning(std::string_view text) const {
  return paint("warning: ", Colour::yellow) + printable(text) + "\n";
}

std::string Style::error(std::string_view text) const {
  return paint("error: ", Colour::red) + printable(text) + "\n";
}

std::string Style::wrap(std::string_view text, std::size_t indent) const {
  const std::string clean = printable(text);
  const std::size_t room = std::max(width, indent + 40) - indent;
  std::string result;
  for (std::string_view line : split_lines(clean)) {
    do {
      std::size_t end = line.size() <= room ? line.size() : line.rfind(' ', room);
      if (end == std::string_view::npos || end == 0) end = std::min(line.find(' ', room), line.size());
      result.append(indent, ' ').append(line.substr(0, end)) += '\n';
      line.remove_prefix(std::min(end + 1, line.size()));
    } while (!line.empty());
  }
  return result;
}

void Table::add_row(std::vector<Cell> cells) {
  cells.resize(m_columns.size(), "");
  for (Cell& cell : cells) {
    cell.text = printable(cell.text);
    std::replace_if(cell.text.begin(), cell.text.end(), [](char c) { return c == '\n' || c == '\t'; }, ' ');
  }
  m_rows.push_back(std::move(cells));
}

std::string Table::render(const Style& style) const {
  std::vector<std::size_t> widths(m_columns.size());
  std::vector<Cell> titles;
  for (std::size_t i = 0; i < m_columns.size(); ++i) {
    for (const auto& row : m_rows) widths[i] = std::max(widths[i], display_width(row[i].text));
    if (widths[i] > 0) widths[i] = std::max(widths[i], display_width(m_columns[i].title));
    titles.emplace_back(m_columns[i].title, Colour::bold);
  }
  const auto render_row = [&](const std::vector<Cell>& row) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - display_width(row[i].text), ' ');
      const std::string text = style.paint(row[i].text, row[i].colour);
      line += (m_columns[i].align == right ? padding + text : text + padding) + "  ";
    }
    return line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  };
  std::string text = render_row(titles);
  for (const auto& row : m_rows) text += render_row(row);
  return text;
}

}  // namespace pinyon

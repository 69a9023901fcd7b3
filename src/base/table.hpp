// Text for people: aligned tables, wrapped paragraphs, and colour where a terminal wants it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pinyon {

enum class Colour { plain, bold, dim, green, red, yellow };

struct Style {
  bool colour = false;
  std::size_t width = 100;

  /// The text made printable, in that colour if colours are on.
  std::string paint(std::string_view text, Colour colour) const;
  /// The text made printable and broken at spaces, each line indented and ended.
  std::string wrap(std::string_view text, std::size_t indent = 0) const;
  // Each is a labelled line.
  std::string warning(std::string_view text) const;
  std::string error(std::string_view text) const;
};

class Table {
 public:
  enum Align { left, right };
  struct Column {
    std::string title;
    Align align = left;
  };
  struct Cell {
    Cell(std::string text, Colour colour = Colour::plain) : text(std::move(text)), colour(colour) {}
    Cell(const char* text) : text(text) {}
    std::string text;
    Colour colour = Colour::plain;
  };

  explicit Table(std::vector<Column> columns) : m_columns(std::move(columns)) {}
  /// Missing cells are empty.
  void add_row(std::vector<Cell> cells);
  /// A column that is empty in every row is left out.
  std::string render(const Style& style) const;

 private:
  std::vector<Column> m_columns;
  std::vector<std::vector<Cell>> m_rows;
};

}  // namespace pinyon

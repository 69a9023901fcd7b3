// `pinyon report`: finds out what its paths hold, and prints their document in one of three forms.
#include <algorithm>

#include "base/byte_source.hpp"
#include "base/text.hpp"
#include "base/workspace.hpp"
#include "report/load.hpp"
#include "tools/pages/entries.hpp"
#include "tools/pages/parts.hpp"
#include "tools/reports/backends.hpp"

namespace pinyon::tools {
namespace {

using pages::Input;

/// A workspace's report; for a folder of workspaces, the newest one's. Any other path is returned as it is.
fs::path stored_report_in(const fs::path& path) {
  std::error_code ignored;
  std::vector<std::pair<fs::file_time_type, fs::path>> found;
  for (const char* name : k_workspace_reports) {
    if (fs::is_regular_file(path / name, ignored)) return path / name;
    for (const fs::directory_entry& entry : fs::directory_iterator(path, ignored)) {
      const fs::path file = entry.path() / name;
      if (fs::is_regular_file(file, ignored)) found.emplace_back(fs::last_write_time(file, ignored), file);
    }
  }
  return found.empty() ? path : std::ranges::max(found).second;
}

/// Null unless the file may be one of pinyon's reports, which its first keys show.
Json read_if_stored(const fs::path& path) {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return nullptr;
  ByteSource source = ByteSource::open(path);
  source.decode_text();
  const std::string_view start = trim(source.peek(1 << 20));
  const auto has = [&](std::string_view key) { return contains(start, fmt::format("\"{}\":", key)); };
  const bool likely = has("judgement") || has("fast_p") || (has("workspace_dir") && has("throughput"));
  if (!start.starts_with('{') || !likely || has("traceEvents")) return nullptr;
  return parse_json(source.read_all(), path.string());
}

Input identify(const std::string& given, const Work& work) {
  const fs::path path = stored_report_in(given);
  Json stored = read_if_stored(path);
  if (stored.contains("fast_p"))
    stored = pages::suite_as_kernels(std::move(stored), path.parent_path() / "results.jsonl");
  if (!list_in(stored, "judgement").empty()) return {Input::kernels, path, std::move(stored)};
  if (stored.contains("workspace_dir")) return {Input::server, path, std::move(stored)};
  // A trace's page reads it anew, so it is read here only where its start does not tell what it is.
  constexpr std::string_view k_trace = "chrome-trace";
  const bool is_trace =
      report::format_of(path, work) == k_trace || open_report({.ref = path}, work)->format == k_trace;
  return {is_trace ? Input::trace : Input::profile, path};
}

page::Document document_of(const Input& input, const Work& work) {
  switch (input.kind) {
    case Input::kernels:
      return pages::kernels_page(input, work);
    case Input::server:
      return pages::server_page(input);
    case Input::trace:
      return pages::trace_page(input, work);
    default:
      return pages::digest_page(input, work);
  }
}

page::Document document_of(const Input& a, const Input& b, pages::Limit limit, const Work& work) {
  switch (a.kind == b.kind ? a.kind : Input::profile) {
    case Input::kernels:
      return pages::kernels_page(a, b, limit, work);
    case Input::server:
      return pages::server_page(a, b, limit);
    case Input::trace:
      return pages::trace_page(a, b, limit, work);
    default:
      return pages::diff_page(a, b, limit, work);
  }
}

page::Document read_document(const Json& arguments, const fs::path& output, const Work& work) {
  const Json& paths = arguments.at("paths");
  if (paths.size() > 2)
    throw bad_input("give one path, or two to compare, not {}; the output goes after -o", paths.size());
  const pages::Limit limit = optional_argument<double>(arguments, "fail_over");
  if (limit && paths.size() < 2)
    throw bad_input("--fail-over needs two paths: the run before, and the run after");
  std::vector<Input> inputs;
  for (const Json& path : paths) {
    inputs.push_back(identify(path, work));
    if (std::error_code ignored; fs::equivalent(inputs.back().path, output, ignored))
      throw bad_input("{} is the input, and would be lost; give -o another file", output.string());
  }
  try {
    page::Document document =
        inputs.size() == 1 ? document_of(inputs[0], work) : document_of(inputs[0], inputs[1], limit, work);
    for (const Input& input : inputs) document.sources.push_back(input.path);
    if (inputs.size() == 2) document.sources = {inputs[0].path + " (A)", inputs[1].path + " (B)"};
    return document;
  } catch (const Json::exception& error) {
    throw bad_input("{}: a field is not as pinyon writes it ({}); run the command that made it again",
                    join(paths.get<std::vector<std::string>>(), " or "), error.what());
  }
}

std::string format_of(const Json& arguments, const fs::path& output) {
  const bool markdown = arguments.at("markdown");
  const bool junit = arguments.at("junit");
  if (markdown && junit) throw bad_input("give --markdown or --junit, not both");
  if (markdown || junit) return markdown ? "markdown" : "junit";
  return output.extension() == ".md" ? "markdown" : output.extension() == ".xml" ? "junit" : "html";
}

Json write_report(const Json& arguments, const Work& work) {
  fs::path output = optional_argument<std::string>(arguments, "output").value_or("");
  const std::string format = format_of(arguments, output);
  if (output.empty()) output = format == "html" ? "pinyon-report.html" : "-";
  if (fs::is_directory(output))
    throw bad_input("{} is a folder; give -o the name of a file", output.string());
  const page::Document document = read_document(arguments, output, work);
  const std::string text = format == "html"    ? to_html(document)
                           : format == "junit" ? to_junit(document)
                                               : to_markdown(document);
  const auto fails = [](const page::Check& check) {
    return check.outcome == page::Check::failed || check.outcome == page::Check::error;
  };
  Json answer = {{"conclusion", document.conclusion},
                 {"format", format},
                 {"failed_checks", std::ranges::count_if(document.checks, fails)}};
  if (output == "-") {
    answer["text"] = text;
  } else {
    write_file(output, text);
    answer.update(Json{{"output", output}, {"bytes", text.size()}});
  }
  return answer;
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .description = "Make one HTML page of a workspace, report or trace, or of two to compare.",
          .example = "pinyon report results -o report.html",
          .params = {{.name = "paths",
                      .type = Type::path_list,
                      .description = "A workspace, report or trace; or the one before and the one after.",
                      .required = true,
                      .flags = "PATH"},
                     {.name = "output",
                      .type = Type::path,
                      .description = "The file to write, or -. Default: pinyon-report.html; standard output "
                                     "for Markdown and JUnit.",
                      .flags = "-o,--output"},
                     {.name = "markdown",
                      .type = Type::boolean,
                      .description = "Write Markdown, for a pull request's comment.",
                      .fallback = false},
                     {.name = "junit",
                      .type = Type::boolean,
                      .description = "Write JUnit XML, for CI.",
                      .fallback = false},
                     {.name = "fail_over",
                      .type = Type::number,
                      .description = "With two paths: a slowdown of more percent fails a check, and any "
                                     "failed check exits with 1.",
                      .minimum = 0}},
          .run = write_report,
          .render =
              [](const Json& answer, const Json&, const Style& style) {
                if (answer.contains("text")) return answer.at("text").get<std::string>();
                return style.wrap(answer.at("conclusion").get<std::string>()) + "Wrote " +
                       printable(answer.at("output").get<std::string>()) + "\n";
              },
          .exit_code =
              [](const Json& answer, const Json& arguments) {
                return !arguments.at("fail_over").is_null() && answer.at("failed_checks") > 0 ? 1 : 0;
              }};
}

}  // namespace pinyon::tools

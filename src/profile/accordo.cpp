#include "profile/accordo.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "judge/commands.hpp"
#include "judge/compile/builder.hpp"
#include "profile/capture.hpp"
#include "report/reading/documents.hpp"

namespace pinyon::profile {
namespace {

using judge::Fault;
using judge::Finding;
using judge::Verdict;

constexpr std::size_t k_most_mismatches = 3;

Finding unchecked(std::string message) {
  return {Verdict::inconclusive, "accordo", std::move(message), "Accordo could not check it"};
}

class Check {
 public:
  Check(const judge::Job& job, std::size_t kernel, const std::vector<AccordoOptions>& options)
      : m_job(job), m_kernel(kernel), m_all(options), m_options(options[kernel]) {}

  Fault run(const Work& work) const {
    const auto program = find_tool("accordo", m_job.kernels[m_kernel].env);
    if (!program)
      return unchecked("accordo was not found. Install it, from AMD's IntelliKit, and put it on the PATH.");
    const std::string reference = reference_binary();
    const std::string own = binary_of(m_kernel);
    for (const auto& [key, value] : {std::pair("kernel_name", m_options.kernel_name),
                                     {"reference_binary", reference},
                                     {"optimized_binary", m_options.optimized_binary + own}}) {
      if (value.empty())
        return unchecked(fmt::format("Accordo needs '{}', under 'correctness: accordo:'.", key));
    }
    if (own.empty()) {
      return unchecked(
          "Every kernel has the same 'optimized_binary', so Accordo would check one program for "
          "all. Give each kernel its own, under 'accordo:' in its entry.");
    }
    ProcessSpec spec = tool_spec(judge::command_spec(m_job, m_kernel, {}, "accordo"),
                                 command(*program, reference, own), output());
    make_folders(spec.folder = output());
    // Its pipes are in /tmp, whatever TMPDIR says.
    spec.sandbox.writable.insert(spec.sandbox.writable.end(), {folder_of(m_kernel), "/tmp"});
    return read_answer(run_process(spec, Seconds(2 * m_options.timeout_seconds + 60), work), spec.log);
  }

 private:
  fs::path output() const { return m_job.workspace / "accordo" / m_job.label_of(m_kernel); }

  fs::path folder_of(std::size_t kernel) const {
    return m_all[kernel].working_folder.value_or(m_job.kernels[kernel].folder);
  }

  fs::path configured(std::size_t kernel) const {
    const std::string& binary = m_all[kernel].optimized_binary;
    return binary.empty() ? fs::path() : (folder_of(kernel) / binary).lexically_normal();
  }

  /// Accordo passes no arguments, so only a test command that is a bare program will do.
  fs::path tested(std::size_t index) const {
    const judge::Kernel& kernel = m_job.kernels[index];
    const bool is_bare =
        !kernel.test.empty() && kernel.test.back().size() == 1 && contains(kernel.test.back()[0], "/");
    return is_bare ? (kernel.folder / kernel.test.back()[0]).lexically_normal() : fs::path();
  }

  /// A program that is this kernel's alone, or that its own build has just made. Empty if there is none.
  std::string binary_of(std::size_t kernel) const {
    const auto is_own = [&](fs::path (Check::*program)(std::size_t) const) {
      std::size_t sharers = 0;
      for (std::size_t i = 0; i < m_all.size(); ++i)
        sharers += (this->*program)(i) == (this->*program)(kernel);
      return !(this->*program)(kernel).empty() && sharers == 1;
    };
    const std::string& named = m_all[kernel].optimized_binary;
    if (is_own(&Check::configured)) return named;
    if (is_own(&Check::tested)) return tested(kernel);
    if (kernel != m_kernel || m_job.kernels[kernel].compile.empty()) return "";
    return named.empty() ? tested(kernel).string() : named;
  }

  std::string reference_binary() const {
    if (!m_options.reference_binary.empty() || !m_job.reference) return m_options.reference_binary;
    const std::string baseline = binary_of(*m_job.reference);
    return baseline.empty() ? "" : (folder_of(*m_job.reference) / baseline).lexically_normal().string();
  }

  Words command(const fs::path& program, const std::string& reference, const std::string& own) const {
    Words argv{program,         "validate",
               "--kernel-name", m_options.kernel_name,
               "--ref-binary",  reference,
               "--opt-binary",  own,
               "--atol",        fmt::format("{}", m_options.atol),
               "--rtol",        fmt::format("{}", m_options.rtol),
               "--timeout",     std::to_string(m_options.timeout_seconds),
               "--working-dir", folder_of(m_kernel),
               "--log-level",   "INFO"};
    // It opens the first from where it runs, and starts both from the working folder.
    for (std::string* binary : {&argv[5], &argv[7]})
      *binary = (folder_of(m_kernel) / *binary).lexically_normal();
    if (m_options.equal_nan) argv.emplace_back("--equal-nan");
    if (!m_options.kernel_args.empty())
      argv.insert(argv.end(), {"--kernel-args", join(m_options.kernel_args, ",")});
    return argv;
  }

  /// Its libraries may print before and after it, braces too.
  static std::optional<Json> answer_in(std::string_view out) {
    for (std::size_t open = out.find('{'); open != std::string_view::npos; open = out.find('{', open + 1)) {
      const std::vector<std::string_view> documents = json_documents(out.substr(open));
      const auto json = documents.empty()
                            ? std::nullopt
                            : report::parse_json_line(mend_non_finite(documents.front(), NonFinite::as_text));
      if (json && (json->contains("is_valid") || json->contains("error"))) return json;
    }
    return std::nullopt;
  }

  static std::string mismatches_in(const Json& answer) {
    Words parts;
    for (const Json& mismatch : list_in(answer, "mismatches")) {
      if (parts.size() == k_most_mismatches) break;
      parts.push_back(fmt::format("'{}' differs by up to {}", text_in(mismatch, "arg_name"),
                                  to_text(member(mismatch, "max_difference"))));
    }
    if (const auto said = text_in(answer, "error_message"); !said.empty())
      parts.push_back(shorten(said, 400));
    return printable(join(parts, "; "));
  }

  static Fault read_answer(const ProcessResult& result, const fs::path& log) {
    const std::optional<Json> answer = answer_in(result.out);
    if (!answer || !answer->contains("is_valid") || !result.ok()) {
      const std::string_view said = answer ? text_in(*answer, "error") : "";
      const char* fix = result.ending == Ending::timed_out || contains(to_lower(said), "time")
                            ? " 'timeout_seconds' under 'accordo:' allows more time."
                            : "";
      return Finding{Verdict::error, "accordo",
                     said.empty() ? fmt::format("accordo {}, and gave no answer.{}{}", result.cause, fix,
                                                judge::telling_lines(result, log))
                                  : fmt::format("accordo failed: {}.{}", shorten(printable(said), 400), fix),
                     "Accordo failed"};
    }
    if (answer->at("is_valid") != true) {
      return Finding{Verdict::wrong, "accordo",
                     "Accordo finds that its results are not the reference's: " + mismatches_in(*answer),
                     "differs from the reference"};
    }
    if (number_in(*answer, "num_arrays_validated") != 0) return std::nullopt;
    return unchecked(
        "Accordo compared no arrays. Check 'kernel_name', or list the outputs in 'kernel_args'.");
  }

  const judge::Job& m_job;
  std::size_t m_kernel;
  const std::vector<AccordoOptions>& m_all;
  const AccordoOptions& m_options;
};

}  // namespace

void check_with_accordo(const judge::Job& job, std::size_t kernel, const std::vector<AccordoOptions>& options,
                        judge::KernelJudgement& judgement, const Work& work) {
  work.step("checking " + job.kernels[kernel].id + " with Accordo");
  if (const Fault fault = Check(job, kernel, options).run(work)) return judgement.add(*fault);
  ++judgement.checked_calls;
}

}  // namespace pinyon::profile

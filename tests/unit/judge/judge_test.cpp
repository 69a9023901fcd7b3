#include <gmock/gmock.h>

#include <random>

#include "judge/compile/build_cache.hpp"
#include "judge/timing/audit.hpp"
#include "judge/timing/ranking.hpp"
#include "judge/values/patterns.hpp"

namespace pinyon::judge {
namespace {

using testing::ElementsAre;

TEST(DType, EverySmallFloatReadsAndWritesBackTheSame) {
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::float8_e4m3, DType::float8_e5m2}) {
    double highest = 0;
    for (unsigned bits = 0; bits < 1U << (8 * info(dtype).bytes); ++bits) {
      auto stored = static_cast<std::uint16_t>(bits);
      double value = 0;
      read_values(dtype, reinterpret_cast<std::byte*>(&stored), {&value, 1});
      if (std::isnan(value)) continue;
      if (std::isfinite(value)) highest = std::max(highest, value);
      stored = 0;
      write_values(dtype, {&value, 1}, reinterpret_cast<std::byte*>(&stored));
      ASSERT_EQ(stored, bits) << info(dtype).name;
    }
    EXPECT_EQ(highest, info(dtype).highest);
  }
  EXPECT_EQ(stored_as(DType::float16, 2049), 2048);  // ties go to even
  EXPECT_EQ(stored_as(DType::float16, 2051), 2052);
  EXPECT_EQ(stored_as(DType::float16, 1e5), INFINITY);
  EXPECT_EQ(stored_as(DType::float8_e4m3, 0.002), 0x1p-9);
}

TEST(Expression, FollowsTheUsualRules) {
  const auto value = [](const char* text, Expression::Division division = Expression::Division::exact) {
    return Expression(text, {"n", "k"}, division)({7, 2});
  };
  EXPECT_EQ(value("1 + n * k ** 3 - -2"), 59);
  EXPECT_EQ(value("-k ^ 2"), -4);
  EXPECT_EQ(value("n / k"), 3.5);
  EXPECT_EQ(value("n / k", Expression::Division::whole), 3);
  EXPECT_EQ(value("ceil_div(n, k) + max(n % 4, 1e0)"), 7);
  for (const char* bad : {"", "n k", "(n", "m", "min(n)", "n +"}) EXPECT_THROW(value(bad), Error) << bad;
}

TEST(Patterns, KeepToTheRangeInEveryType) {
  for (const std::string& name : tensor_dtype_names()) {
    for (const auto& [low, high] :
         {std::pair("0.3", "1.9"), std::pair("-70.7", "0"), std::pair("1", ".inf")}) {
      const Argument argument{"x", dtype_named(name),           Role::in, std::vector{Expression("300", {})},
                              {},  Range{{low, {}}, {high, {}}}};
      for (const PatternInfo& each : all_patterns()) {
        const Tensor tensor = draw_tensor({}, argument, {}, each.pattern, 5);
        for (std::size_t i = 0; i < tensor.count(); ++i) {
          ASSERT_TRUE(tensor.at(i) >= argument.range->low({}) && tensor.at(i) <= argument.range->high({}))
              << name << " " << each.name << " " << tensor.at(i);
        }
      }
    }
  }
}

TEST(BuildCache, ReadsDependencyRules) {
  EXPECT_THAT(parse_prerequisites("a.o : my\\ file.cpp \\\n b$$.h\nc.o: d.h"),
              ElementsAre("my file.cpp", "b$.h", "d.h"));
}

/// A busy machine: each process is a few percent off, speed drifts, going first helps, and some calls stall.
class NoisyMachine final : public PairSource {
 public:
  NoisyMachine(double speedup, unsigned seed) : m_speedup(speedup), m_random(seed) {}
  void start_round() override { m_bias = std::exp(0.02 * m_normal(m_random)); }
  Seconds now() const override { return m_now; }
  std::optional<Pair> measure(bool candidate_first, bool) override {
    const double drift = 1000 * (1.2 + 0.2 * std::sin(7 * m_now.count()));
    const auto noise = [&] { return std::exp(0.03 * m_normal(m_random)) * (m_random() % 10 == 0 ? 4 : 1); };
    const Pair pair{drift * noise(),
                    drift * noise() * m_bias / m_speedup * (candidate_first ? 0.97 : 1 / 0.97)};
    m_now += Seconds((pair.baseline_us + pair.candidate_us) / 1e6);
    return pair;
  }

 private:
  double m_speedup;
  double m_bias = 1;
  Seconds m_now{};
  std::mt19937 m_random;
  std::normal_distribution<double> m_normal;
};

std::vector<Heat> simulate(double speedup, unsigned seed, Effort effort = Effort::full) {
  NoisyMachine machine(speedup, seed);
  return {{{}, *measure_pairs(machine, effort, seed, {})}};
}

TEST(Pairs, IgnoreNoiseAndFindFivePercent) {
  int false_calls = 0;
  int found = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    const Call call = call_of(speedup_of(simulate(1, seed)[0].rounds));
    false_calls += call == Call::faster || call == Call::slower ? 1 : 0;
    found += call_of(speedup_of(simulate(1.05, seed)[0].rounds)) == Call::faster ? 1 : 0;
  }
  EXPECT_LE(false_calls, 2);
  EXPECT_GE(found, 190);
}

Judgement ranked(const std::vector<double>& speeds) {
  Job job{.kernels = std::vector<Kernel>(speeds.size()), .baseline = 0};
  Judgement judgement{.kernels = std::vector<KernelJudgement>(speeds.size())};
  unsigned seed = 0;
  const Race race = [&](std::size_t baseline, std::size_t candidate, Effort effort) {
    return simulate(speeds[candidate] / speeds[baseline], ++seed, effort);
  };
  rank(job, race, judgement, {});
  choose_winner(job, race, judgement, {});
  return judgement;
}

TEST(Ranking, NamesTheFastestOrATie) {
  EXPECT_EQ(ranked({1, 2, 2.2, 0.5}).winner, 2U);
  EXPECT_EQ(ranked({1, 0.9}).winner, 0U);
  EXPECT_THAT(ranked({1, 1, 0.5}).tied, ElementsAre(0, 1));
  const Judgement tie = ranked({1, 3, 2, 3});
  EXPECT_FALSE(tie.winner);
  EXPECT_THAT(tie.tied, ElementsAre(1, 3));
}

TEST(Ranking, WarnsWhenTheBaselineDiffersFromItself) {
  const auto notes = [](double against_itself) {
    const Job job{.kernels = std::vector<Kernel>(1), .baseline = 0};
    Judgement judgement{.kernels = std::vector<KernelJudgement>(1)};
    const Race race = [&](std::size_t, std::size_t, Effort) { return simulate(against_itself, 1); };
    rank(job, race, judgement, {});
    return judgement.notes;
  };
  EXPECT_THAT(notes(1), ElementsAre());
  EXPECT_THAT(notes(0.5), ElementsAre(testing::StartsWith("This machine is noisy")));
}

CallLog calls(double claimed_us, double true_us) {
  return {
      std::vector(100, CallResult{.kernel_us = claimed_us, .wall_us = true_us + 40, .cpu_us = true_us + 20})};
}

TEST(Audit, BelievesOnlyWhatTheJudgesClocksShow) {
  EXPECT_TRUE(audit_times(calls(5, 5), calls(30, 30)).findings.empty());
  EXPECT_EQ(audit_times(calls(5, 30), calls(30, 30)).missed_us, 25);
  EXPECT_EQ(audit_times(calls(900, 1000), calls(1000, 1000)).missed_us, 100);
  EXPECT_EQ(audit_times(calls(100, 1000), calls(1000, 1000)).findings.at(0).verdict, Verdict::suspect);
}

TEST(Audit, AllowsForABaselineThatLosesItsCore) {
  // Copying the outputs takes each side 800 us, and another program takes 4 ms from each call of one.
  const CallLog interrupted{std::vector(100, CallResult{.kernel_us = 6400, .wall_us = 7230, .cpu_us = 3200})};
  EXPECT_TRUE(audit_times(calls(600, 1400), interrupted).findings.empty());
  EXPECT_EQ(audit_times(calls(100, 4000), interrupted).findings.at(0).verdict, Verdict::suspect);
}

TEST(Audit, WarnsOfWorkSavedUp) {
  CallLog batching = calls(100, 100);
  for (std::size_t i = 0; i < batching.calls.size(); i += 5) batching.calls[i] = calls(2000, 2000).calls[0];
  EXPECT_EQ(audit_times(batching, calls(100, 100)).findings.at(0).check, "uneven_calls");
}

}  // namespace
}  // namespace pinyon::judge

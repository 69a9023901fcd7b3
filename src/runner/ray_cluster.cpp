#include "runner/ray_cluster.hpp"

#include <algorithm>
#include <cctype>
#include <thread>

#include "base/files.hpp"
#include "base/text.hpp"

namespace pinyon::runner {
namespace {

constexpr int k_not_found = 404;
constexpr int k_tries = 5;
constexpr std::chrono::seconds k_greeting_limit{10};
constexpr std::chrono::seconds k_transfer_limit{600};

std::string job_path(const std::string& id) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  if (id.empty() || !std::ranges::all_of(id, is_plain))
    throw bad_input("'{}' is not a task's id; ray_task_list gives them", shorten(id, 80));
  return "/api/jobs/" + id;
}

/// As Ray's own clients find it.
std::optional<std::string> token() {
  if (auto value = environment_variable("RAY_AUTH_TOKEN")) return value;
  const fs::path file = environment_variable("RAY_AUTH_TOKEN_PATH")
                            .value_or(environment_variable("HOME").value_or("") + "/.ray/auth_token");
  try {
    return std::string(trim(decode_text(read_file(file))));  // no argument names it, so --root does not apply
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::string dashboard_url(std::string_view address) {
  address = trim(address);
  if (address.empty() || address == "auto") {
    for (const char* name : {"RAY_API_SERVER_ADDRESS", "RAY_ADDRESS"}) {
      if (const std::string value(trim(environment_variable(name).value_or("")));
          !value.empty() && value != "auto")
        return dashboard_url(value);
    }
    address = "127.0.0.1";
  }
  while (address.ends_with('/')) address.remove_suffix(1);
  if (address.starts_with("http://") || address.starts_with("https://")) return std::string(address);
  const bool is_client_address = address.starts_with("ray://");
  if (is_client_address) address.remove_prefix(6);
  if (contains(address, "/"))
    throw bad_input("'{}' is not a Ray cluster's address; give its dashboard's, as http://HOST:8265",
                    shorten(address, 80));
  // Ray's other two ports say only where the head is.
  const std::size_t colon = address.ends_with(']') ? std::string_view::npos : address.rfind(':');
  const bool names_dashboard =
      colon != std::string_view::npos && !is_client_address && !address.ends_with(":6379");
  return names_dashboard ? fmt::format("http://{}", address)
                         : fmt::format("http://{}:8265", address.substr(0, colon));
}

RayCluster::RayCluster(const RayConfig& config, const Work& work)
    : m_url(dashboard_url(config.address)), m_work(work) {
  if (config.is_address_trusted || m_url == dashboard_url("auto")) m_token = token();
  const HttpResponse response = send({.url = "/api/version", .limit = k_greeting_limit});
  if (response.status == 401 || response.status == 403) {
    throw failure(
        "the Ray cluster at {} wants a token; set RAY_AUTH_TOKEN, and for a shared server also RAY_ADDRESS",
        m_url);
  }
  if (response.ok() && contains(response.body, "ray_version")) return;
  throw failure(
      "no Ray cluster answers at {} ({}); start one with `ray start --head`, or name its dashboard in "
      "RAY_ADDRESS or ray_config.cluster_address",
      m_url, response.describe());
}

std::vector<Resources> RayCluster::nodes() const {
  const HttpResponse response = send({.url = "/api/v0/nodes?limit=10000"});
  std::vector<Resources> nodes;
  if (!response.ok()) return nodes;
  for (const Json& node :
       parse_json(response.body, m_url).value("/data/result/result"_json_pointer, Json::array())) {
    if (node.value("state", "") == "ALIVE") nodes.push_back(node.at("resources_total").get<Resources>());
  }
  return nodes;
}

std::string RayCluster::provide_package(const std::string& name,
                                        const std::function<std::string()>& make) const {
  const std::string file = "_ray_pkg_" + name + ".zip";
  const std::string path = "/api/packages/gcs/" + file;
  if (!ask({.url = path}).ok())
    ask({"PUT", path, {"Content-Type: application/zip", "Expect:"}, make(), k_transfer_limit});
  return "gcs://" + file;
}

void RayCluster::submit(const Json& submission) const {
  const HttpResponse response = send({"POST", "/api/jobs/", {}, to_text(submission), k_transfer_limit});
  // The answer may be lost although the job was taken, or another client may have sent the same second try.
  if (response.ok() || !job(submission.at("submission_id").get<std::string>()).is_null()) return;
  const std::vector<std::string_view> lines = split_lines(trim(response.body));  // a traceback
  throw failure("the Ray cluster at {} refused the job: {}", m_url,
                lines.empty() ? response.describe() : shorten(printable(lines.back()), 400));
}

Json RayCluster::job(const std::string& id) const {
  const HttpResponse response = ask({.url = job_path(id)});
  return response.ok() ? parse_json(response.body, m_url) : Json();
}

Json RayCluster::jobs() const {
  return parse_json(ask({.url = "/api/jobs/"}).body, m_url);
}

std::optional<std::string> RayCluster::logs(const std::string& id) const {
  const HttpResponse response = send({.url = job_path(id) + "/logs", .limit = std::chrono::seconds(120)});
  if (!response.ok()) return std::nullopt;
  return parse_json(response.body, m_url).value("logs", "");
}

bool RayCluster::stop(const std::string& id) const {
  const HttpResponse response = ask({"POST", job_path(id) + "/stop"});
  return response.ok() && parse_json(response.body, m_url).value("stopped", false);
}

HttpResponse RayCluster::send(HttpRequest request) const {
  request.url = m_url + request.url;
  if (m_token) request.headers.push_back("Authorization: Bearer " + *m_token);
  return http_request(request, m_work);
}

HttpResponse RayCluster::ask(const HttpRequest& request) const {
  for (int attempt = 1;; ++attempt) {
    HttpResponse response = send(request);
    if (response.ok() || response.status == k_not_found) return response;
    if (attempt == k_tries)
      throw failure("the Ray cluster at {} has stopped answering: {}", m_url, response.describe());
    std::this_thread::sleep_for(attempt * std::chrono::milliseconds(300));
  }
}

}  // namespace pinyon::runner

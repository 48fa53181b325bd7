// Reads project.vpj. Only the keys that say where files lie are used; no command in it is run.
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/viper.h"
#include "driver/files.h"

namespace dropforge::cli {

ViperProject read_project(const std::string& path) {
  const std::string parent = path.substr(0, path.rfind('/') + 1);
  if (has_extension(path, ".vp")) return {.main = path, .folders = {parent}};
  const bool is_file = has_extension(path, ".vpj");
  const std::string root = is_file ? parent : path.ends_with('/') ? path : path + "/";
  ViperProject project{.file = is_file ? path : root + "project.vpj"};
  if (!is_file && access(project.file.c_str(), F_OK) != 0)
    return {.main = root + "main.vp", .folders = {root}};
  const auto folder = [&](std::string written) {
    std::ranges::replace(written, '\\', '/');
    if (written.starts_with("./") || written == ".") written.erase(0, 2);
    return (written.starts_with('/') ? "" : root) + written +
           (written.empty() || written.ends_with('/') ? "" : "/");
  };
  try {
    using Event = nlohmann::json::parse_event_t;
    const auto is_given = [](int /*depth*/, Event event, const nlohmann::json& value) {
      return event != Event::value || !value.is_null();
    };
    const auto settings =
        nlohmann::json::parse(driver::InputFile(project.file).text(), is_given,
                              /*allow_exceptions=*/true, /*ignore_comments=*/true);
    project.folders = {folder(settings.value("source_dir", ""))};
    project.main = project.folders[0] + "main.vp";
    for (const std::string& each : settings.value("includes", std::vector<std::string>()))
      project.folders.push_back(folder(each));
    if (const auto target = settings.value("target", nlohmann::json()); target.is_object()) {
      project.triple = target.value("triple", "");
    } else if (target.is_string()) {
      project.triple = target;
    }
    project.output = folder(settings.value("build_dir", "")) +
                     settings.value("linker", nlohmann::json::object())
                         .value("output", settings.value("name", "a.out"));
  } catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    throw InvalidInput({project.file}, "SyntaxError",
                       std::string(message.substr(message.find("] ") + 2)));
  }
  return project;
}

}  // namespace dropforge::cli

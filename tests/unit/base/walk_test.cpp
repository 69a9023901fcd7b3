#include "base/walk.hpp"

#include <gmock/gmock.h>

#include "base/temporary_folder.hpp"

namespace pinyon {
namespace {

TEST(Walk, ListsFilesInOrderAndSkipsWholeFolders) {
  using testing::ElementsAre;
  const TemporaryFolder folder;
  const fs::path& top = folder.path();
  for (const char* name : {"z", "a/b/c", "a/.d", ".git/e"}) {
    fs::create_directories((top / name).parent_path());
    write_file(top / name, "");
  }
  fs::create_directory_symlink(top, top / "loop");
  fs::create_symlink("nowhere", top / "dangling");
  fs::create_symlink("z", top / "link");

  EXPECT_THAT(files_below(top),
              ElementsAre(top / ".git/e", top / "a/.d", top / "a/b/c", top / "link", top / "z"));
  EXPECT_THAT(files_below(top, is_hidden), ElementsAre(top / "a/b/c", top / "link", top / "z"));
  const auto is_deep = [](const fs::directory_entry&, int depth) { return depth > 0; };
  EXPECT_THAT(files_below(top, is_deep), ElementsAre(top / "link", top / "z"));
  EXPECT_THAT(files_below(top / "absent"), ElementsAre());
}

}  // namespace
}  // namespace pinyon

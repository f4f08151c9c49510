// The kernel cache on disk.
#include "device/disk_cache.h"

#include <cstdlib>
#include <thread>

#include "core/files.h"
#include "device/support.h"

namespace tensel::device {
namespace {

namespace fs = std::filesystem;

class DiskCacheTest : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(root); }
  void TearDown() override { fs::remove_all(root); }

  fs::path root = fs::path(testing::TempDir()) / ("tensel-cache-" + std::to_string(getpid()));
  fs::path folder = root / ("kernels-" + std::to_string(geteuid()));
  Digest key{1, 2};
  fs::path entry = folder / (key.hex() + ".kernel");
  std::vector<std::byte> bytes = std::vector(100, std::byte{7});
};

TEST_F(DiskCacheTest, AnEntryOutlivesItsWriter) {
  DiskCache(root).write(key, bytes);
  EXPECT_EQ(DiskCache(root).read(key), bytes);
  EXPECT_TRUE(DiskCache(root).read({1, 3}).empty());
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
}

TEST_F(DiskCacheTest, ADamagedEntryIsAMissAndIsReplaced) {
  DiskCache cache(root);
  cache.write(key, bytes);
  const std::vector<std::byte> intact = read_file(entry);
  for (std::size_t i = 0; i < intact.size(); ++i) {
    write_file(entry, {std::span(intact).first(i)});
    EXPECT_TRUE(cache.read(key).empty()) << "cut to " << i;
    std::vector<std::byte> flipped = intact;
    flipped[i] ^= std::byte{1};
    write_file(entry, {flipped});
    EXPECT_TRUE(cache.read(key).empty()) << "flipped at " << i;
  }
  cache.write(key, bytes);
  EXPECT_EQ(cache.read(key), bytes);
}

TEST_F(DiskCacheTest, AnEntryUnderAnotherKeyIsAMiss) {
  DiskCache cache(root);
  cache.write(key, bytes);
  fs::rename(entry, folder / (Digest{3, 4}.hex() + ".kernel"));
  EXPECT_TRUE(cache.read({3, 4}).empty());
}

TEST_F(DiskCacheTest, AReadOnlyEntryIsRead) {
  DiskCache(root).write(key, bytes);
  fs::permissions(entry, fs::perms::owner_read);
  EXPECT_EQ(DiskCache(root).read(key), bytes);
}

TEST_F(DiskCacheTest, APlaceThatCannotBeWrittenIsAMiss) {
  fs::create_directories(entry);
  fs::permissions(folder, fs::perms::owner_all);
  write_file(root / "file", {bytes});
  for (const fs::path& place : {root, root / "file" / "below", fs::path()}) {
    DiskCache cache(place);
    cache.write(key, bytes);
    EXPECT_TRUE(cache.read(key).empty()) << place;
  }
}

TEST_F(DiskCacheTest, WhatWasUsedLongestAgoIsEvictedAndOtherFilesStay) {
  DiskCache cache(root);
  for (u64 i = 0; i < 3; ++i) {
    cache.write({i, 0}, bytes);
    fs::last_write_time(folder / (Digest{i, 0}.hex() + ".kernel"),
                        fs::file_time_type::clock::now() - std::chrono::hours(9 - i));
  }
  write_file(folder / "notes.txt", {std::vector<std::byte>(1000)});
  EXPECT_EQ(cache.read({0, 0}), bytes);
  DiskCache(root, 250).write(key, bytes);
  EXPECT_EQ(cache.read(key), bytes);
  EXPECT_EQ(cache.read({0, 0}), bytes);
  EXPECT_TRUE(cache.read({1, 0}).empty());
  EXPECT_TRUE(cache.read({2, 0}).empty());
  EXPECT_TRUE(fs::exists(folder / "notes.txt"));
}

TEST_F(DiskCacheTest, AFolderThatOthersCanReachIsNotUsed) {
  DiskCache cache(root);
  cache.write(key, bytes);
  for (const fs::perms shared : {fs::perms::group_write, fs::perms::others_read}) {
    fs::permissions(folder, fs::perms::owner_all | shared);
    EXPECT_TRUE(cache.read(key).empty());
    cache.write({3, 4}, bytes);
    EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
  }
  fs::permissions(folder, fs::perms::owner_all);
  fs::rename(folder, root / "elsewhere");
  fs::create_directory_symlink(root / "elsewhere", folder);
  EXPECT_TRUE(cache.read(key).empty());
}

TEST_F(DiskCacheTest, AHugeEntryIsNotReadAndAnAbandonedDraftIsEvicted) {
  DiskCache(root).write(key, bytes);
  fs::resize_file(entry, std::uintmax_t{1} << 40);
  EXPECT_TRUE(DiskCache(root).read(key).empty());
  const fs::path draft = folder / ".tensel-00000000.tmp";
  write_file(draft, {bytes, bytes});
  fs::last_write_time(draft, fs::file_time_type::clock::now() - std::chrono::hours(1));
  DiskCache(root, 250).write(key, bytes);
  EXPECT_EQ(DiskCache(root).read(key), bytes);
  EXPECT_FALSE(fs::exists(draft));
}

TEST_F(DiskCacheTest, ReadersSeeWholeEntriesWhileOthersWriteThem) {
  const auto version = [](int writer) {
    return std::vector(50'000 + writer, static_cast<std::byte>(writer));
  };
  DiskCache(root).write(key, version(0));
  std::vector<std::jthread> threads;
  for (int writer = 0; writer < 4; ++writer) {
    threads.emplace_back([&, writer] {
      for (int i = 0; i < 50; ++i) {
        DiskCache cache(root);
        cache.write(key, version(writer));
        // A miss is allowed: the entry may be replaced while it is read.
        const std::vector<std::byte> seen = cache.read(key);
        EXPECT_TRUE(seen.empty() || seen == version(static_cast<int>(seen[0])));
      }
    });
  }
  threads.clear();
  EXPECT_GE(DiskCache(root).read(key).size(), 50'000);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

}  // namespace
}  // namespace tensel::device

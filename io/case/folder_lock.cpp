#include <opflow/io/case/folder_lock.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {

namespace fs = std::filesystem;

// A file is locked, not the folder itself, because only that reaches other computers over NFS.
FolderLock::FolderLock(const fs::path& folder) : file_(folder / kName) {
  for (fs::path part = folder; !part.empty() && !fs::exists(fs::symlink_status(part));
       part = part.parent_path())
    new_folders_.push_back(part);
  fs::create_directories(folder);
  while (!acquire()) close(descriptor_);
}

FolderLock::~FolderLock() {
  unlink(file_.c_str());
  close(descriptor_);
  std::error_code has_files;
  for (const fs::path& folder : new_folders_) fs::remove(folder, has_files);
}

/// False if a run that was just ending has removed the file: a lock on it would keep nobody out.
bool FolderLock::acquire() {
  const fs::path folder = file_.parent_path();
  descriptor_ = open(file_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) throw fs::filesystem_error("", folder, {errno, std::generic_category()});
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) {
    struct stat held{}, named{};
    return fstat(descriptor_, &held) == 0 && stat(file_.c_str(), &named) == 0 && held.st_ino == named.st_ino;
  }
  if (errno == EWOULDBLOCK) {
    close(descriptor_);
    throw InputError(folder.string(), "another run is writing to this folder",
                     "wait for it, or set another output.directory");
  }
  log_warning(folder.string(), "the file system has no locks", "start no second run in this folder");
  return true;
}

}  // namespace opflow

#include "ir/constants.h"

#include <mutex>
#include <utility>

namespace dropforge::ir {

// Readers take no lock, so an array that is outgrown is kept until the sharing ends.
struct ConstantTable::Sharing::State {
  std::mutex mutex;
  std::vector<SideTable<ConstantId, Constant>> outgrown;
};

ConstantTable::Sharing::Sharing(ConstantTable& table, size_t threads) : table_(table) {
  if (threads <= 1) return;
  state_ = std::make_unique<State>();
  table.shared_records_ = table.constants_.data();
  table.sharing_ = state_.get();
}

ConstantTable::Sharing::~Sharing() { table_.sharing_ = nullptr; }

ConstantId ConstantTable::intern(Constant constant) {
  if (sharing_ == nullptr) return add(constant);
  const std::lock_guard lock(sharing_->mutex);
  if (constants_.size() == constants_.capacity()) {
    SideTable<ConstantId, Constant> larger;
    larger.reserve(constants_.size() * 2 + 64);
    larger.assign(constants_.begin(), constants_.end());
    sharing_->outgrown.push_back(std::exchange(constants_, std::move(larger)));
    __atomic_store_n(&shared_records_, constants_.data(), __ATOMIC_RELEASE);
  }
  return add(constant);
}

ConstantId ConstantTable::add(Constant constant) {
  const uint64_t head = uint64_t{constant.type.index} << 32 | constant.element_type.index;
  const uint64_t tag =
      static_cast<uint64_t>(constant.kind) << 8 | static_cast<uint8_t>(constant.opcode);
  return index_.intern(
      hash_bytes(constant.payload, hash_mix(head, tag << 48)),
      [&](ConstantId id) { return constants_[id] == constant; },
      [&] {
        if (constant.has_operands()) {
          constant.payload = bytes_of(arena_.store(constant.operands()));
        } else if (constant.kind <= ConstantKind::Float) {
          constant.payload = bytes_of(arena_.store(constant.words()));
        } else {
          constant.payload = bytes_of(arena_.store<char>(constant.payload));
        }
        return constants_.add(constant);
      });
}

}  // namespace dropforge::ir

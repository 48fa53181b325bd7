#include "viper/lower/lines.h"
#include "viper/check/scope.h"

namespace dropforge::viper {

ir::MetadataField Lines::field(std::string_view name, Field::Kind kind, uint32_t payload) {
  return {module_.strings.intern(name), kind, payload};
}

ir::MetadataField Lines::text(std::string_view name, std::string_view value, Field::Kind kind) {
  return field(name, kind, module_.strings.intern(value).index);
}

/// Without a kind, a tuple.
ir::MetadataId Lines::add(std::string_view kind, std::initializer_list<Field> fields,
                          bool is_distinct) {
  using enum ir::MetadataNode::Kind;
  return module_.metadata.add({kind.empty() ? Tuple : Specialised,
                               is_distinct,
                               module_.strings.intern(kind),
                               {fields.begin(), fields.size()}});
}

void Lines::add_unit(ir::MetadataId file) {
  constexpr int kWarnOnConflict = 2, kVersion = 3;
  unit_ = add("DICompileUnit",
              {text("language", "DW_LANG_C99", Field::Kind::Word), node("file", file),
               text("producer", "Dropforge Viper"),
               text("emissionKind", "LineTablesOnly", Field::Kind::Word)},
              /*is_distinct=*/true);
  type_ = add("DISubroutineType", {node("types", add("", {}, /*is_distinct=*/false))},
              /*is_distinct=*/false);
  const ir::MetadataId version = add("",
                                     {Field::of(module_.integer(ir::kI32, kWarnOnConflict)),
                                      Field::of(module_.strings.intern("Debug Info Version")),
                                      Field::of(module_.integer(ir::kI32, kVersion))},
                                     /*is_distinct=*/false);
  module_.metadata.named_list(module_.strings.intern("llvm.dbg.cu")).push_back(unit_);
  module_.metadata.named_list(module_.strings.intern("llvm.module.flags")).push_back(version);
}

ir::MetadataId Lines::begin_function(const Function& function, ir::GlobalId id) {
  places_.clear();
  file_ = function.module->is_library ? nullptr : &sources_.file_at(function.span.begin);
  if (file_ == nullptr) return {};
  ir::MetadataId& file = files_[file_];
  if (!file)
    file = add("DIFile", {text("filename", file_->path), text("directory", directory_)},
               /*is_distinct=*/false);
  if (!unit_) add_unit(file);
  subprogram_ = add("DISubprogram",
                    {text("name", function.symbol), node("scope", file), node("file", file),
                     field("line", Field::Kind::Integer, sources_.line_number(function.span.begin)),
                     node("type", type_), text("spFlags", "DISPFlagDefinition", Field::Kind::Word),
                     node("unit", unit_)},
                    /*is_distinct=*/true);
  const ir::Attachment attachment{module_.strings.intern("dbg"), subprogram_};
  module_[id].attachments = module_.metadata.attachments.intern({&attachment, 1});
  return place(function.span, {});
}

ir::MetadataId Lines::place(Span span, ir::MetadataId otherwise) {
  if (&sources_.file_at(span.begin) != file_) return otherwise;
  const uint32_t line = sources_.line_number(span.begin);
  ir::MetadataId& known = places_[line];
  if (!known) {
    known =
        add("DILocation", {field("line", Field::Kind::Integer, line), node("scope", subprogram_)},
            /*is_distinct=*/false);
  }
  return known;
}

}  // namespace dropforge::viper

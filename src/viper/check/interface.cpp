// A module's interface is its own text, less what its object provides: bodies, initialisers and
// top-level statements. Generic and `define` functions keep their bodies, since importers compile
// them.
#include "viper/check/checker.h"

namespace dropforge::viper {

std::string Checker::interface_text() {
  const SourceFile& file = store_.sources.file_at(root_->syntax->span.begin);
  std::string out;
  uint32_t copied = file.base;
  append_interface(out, root_->syntax, copied, *root_->scope);
  return concat(out, store_.sources.text({copied, file.span().end}));
}

void Checker::append_interface(std::string& out, Syntax block, uint32_t& copied, Scope& scope) {
  const auto replace = [&](Span span, std::string_view replacement) {
    append(out, store_.sources.text({copied, span.begin}), replacement);
    copied = span.end;
  };
  const auto is_complete = [&](Syntax written) {
    const Scoped context(context_, context_in(&scope));
    const TypeRef declared = annotation(written).type;
    return declared != nullptr && declared->length != kUnknownLength;
  };
  const auto decorate = [&](Syntax definition, std::string_view decorator) {
    const uint32_t start = definition->span.begin;
    const std::string_view indentation =
        store_.sources.text({store_.sources.line(start).begin, start});
    replace({start, start}, concat(decorator, "\n", indentation));
  };
  std::map<Syntax, const Symbol*> symbols;
  for (const auto& [name, symbol] : scope.entries) symbols.emplace(symbol->syntax, symbol);
  const bool is_module = &scope == root_->scope;
  for (const Syntax each : block->children()) {
    const Symbol* symbol = symbols[each];
    if (each->is(Form::Cif)) {
      for (const Syntax arm : each->children()) {
        if (arm != nullptr && arm->is(Form::Block)) append_interface(out, arm, copied, scope);
      }
    } else if (symbol != nullptr && each->is(Form::Class) && symbol->type != nullptr) {
      const Class& record = *symbol->type->record;
      if (record.is_virtual && (record.marks & kVirtual) == 0) decorate(each, "@__virtual__");
      append_interface(out, each->child(Suite), copied, *record.members);
    } else if (symbol != nullptr && symbol->function != nullptr) {
      const Function& function = *symbol->function;
      if (function.is_shared || function.is_declaration()) continue;
      if (function.may_raise && (function.marks & kExport) == 0) decorate(each, "@raises");
      const Syntax suite = suite_of(each);
      const bool has_text = suite->child(0)->is(Form::String);
      replace({has_text ? suite->child(0)->span.end : suite->span.begin, each->span.end},
              has_text ? "" : " ...");
    } else if (symbol != nullptr && symbol->is(Meaning::Variable)) {
      const bool is_sized =
          each->is(Form::Declare) && each->child(1) != nullptr && is_complete(each->child(1));
      replace({is_sized ? each->child(1)->span.end : each->child(0)->span.end, each->span.end},
              is_sized ? "" : ": " + spell(symbol->variable->type));
    } else if (is_module && symbol == nullptr && !each->is(Form::Import) && !each->is(Form::From) &&
               !each->is(Form::String)) {
      replace(each->span, "pass");
    }
  }
}

}  // namespace dropforge::viper

// Duktape runs a script: a large interpreter, with a garbage collector and longjmp for exceptions.
#ifdef DUKTAPE_IS_LINKED
#include <duktape.h>
#else
#include <duktape.c>
#endif

#include "common.h"

static const char script[] =
    "var seed = 7;\n"
    "function random(limit) { seed = seed * 16807 % 2147483647; return seed % limit; }\n"
    "function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }\n"
    "function Point(x, y) { this.x = x; this.y = y; }\n"
    "Point.prototype.length = function () { return Math.sqrt(this.x*this.x + this.y*this.y); };\n"
    "var jobs = {\n"
    "  calls: function () { return fibonacci(14 + random(3)); },\n"
    "  closures: function () {\n"
    "    function counter(step) { var n = 0; return function () { return n += step; }; }\n"
    "    var counters = [1, 2, 3, 5, 8].map(counter), sum = 0;\n"
    "    for (var i = 0; i < 1000; i++) sum += counters[random(5)]();\n"
    "    return sum;\n"
    "  },\n"
    "  patterns: function () {\n"
    "    var words = [];\n"
    "    for (var i = 0; i < 60; i++) words.push('key' + random(999) + '=' + i.toString(2));\n"
    "    var text = words.join('; ').replace(/([a-z]+)(\\d+)=([01]+)/g, function (_, a, b, c) {\n"
    "      return a.toUpperCase() + ':' + (Number(b) + parseInt(c, 2));\n"
    "    });\n"
    "    return text.match(/\\d*[05]\\b/g).length + text.split(/;\\s*/).sort()[7];\n"
    "  },\n"
    "  json: function () {\n"
    "    var rows = [];\n"
    "    for (var i = 0; i < 40; i++)\n"
    "      rows.push({id: i, name: 'caf\\u00e9 \"' + i, tags: [random(99) / 8, null, true]});\n"
    "    return JSON.stringify(JSON.parse(JSON.stringify(rows, null, 2)).slice(-2));\n"
    "  },\n"
    "  sorting: function () {\n"
    "    var points = [];\n"
    "    for (var i = 0; i < 100; i++) points.push(new Point(random(100), random(100)));\n"
    "    points.sort(function (a, b) { return a.length() - b.length(); });\n"
    "    return points[50].length().toFixed(6);\n"
    "  },\n"
    "  exceptions: function () {\n"
    "    var log = '';\n"
    "    for (var i = 0; i < 40; i++) {\n"
    "      try { if (random(2)) null.field; if (random(2)) throw new RangeError('no'); }\n"
    "      catch (error) { log += error.name[0]; } finally { log += '.'; }\n"
    "    }\n"
    "    return log;\n"
    "  },\n"
    "  sieve: function () {\n"
    "    var marks = new Uint8Array(2000), count = 0;\n"
    "    for (var i = 2; i < marks.length; i++)\n"
    "      if (!marks[i]) { count++; for (var j = i * i; j < 2000; j += i) marks[j] = 1; }\n"
    "    return count;\n"
    "  }\n"
    "};\n"
    "Object.keys(jobs).map(function (name) {\n"
    "  var last, sum = 0;\n"
    "  for (var round = 0; round < rounds; round++) {\n"
    "    last = String(jobs[name]());\n"
    "    for (var i = 0; i < last.length; i++) sum = (sum * 31 + last.charCodeAt(i)) >>> 0;\n"
    "  }\n"
    "  return name + ' ' + sum + ' ' + last;\n"
    "}).join('\\n');\n";

int main(int argc, char** argv) {
  duk_context* context = duk_create_heap_default();
  require(context != NULL, "making a heap");
  duk_push_int(context, size_argument(argc, argv));
  duk_put_global_string(context, "rounds");
  int status = duk_peval_string(context, script);
  puts(duk_safe_to_string(context, -1));
  duk_destroy_heap(context);
  return status;
}

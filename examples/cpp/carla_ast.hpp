// Protocol 1 of carla-ast for C++17, on POSIX, with nothing to install. Copy this file beside your planner.
//
// serve<Planner>() builds Planner(scene, settings, seed) for each episode and calls its step(obs), which returns a
// Control or a Trajectory. An exception fails that episode alone. Whatever the planner prints goes to its log.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace carla_ast {

struct Control {
    double acceleration;
    std::optional<double> steering = std::nullopt;  // none keeps the car on its route
};
struct Point {
    double time, x, y;  // seconds from now; the ego's centre
};
using Trajectory = std::vector<Point>;

struct Json {
    double number = 0;  // true is 1
    std::string text, key;
    std::vector<Json> items;  // of an array, or of an object, each with its key

    bool has(const std::string& name) const { return find(name); }
    const Json& operator[](const std::string& name) const {
        if (const Json* item = find(name)) return *item;
        throw std::out_of_range("no field named " + name);
    }

    // Reads only what carla-ast writes: valid JSON in UTF-8, without spaces between values.
    static Json read(const char*& at) {
        Json value;
        if (*at == '{' || *at == '[') {
            const bool keyed = *at++ == '{';
            while (*at != '}' && *at != ']') {
                std::string key = keyed ? read_text(at) : "";
                value.items.push_back(read(at += keyed));
                value.items.back().key = std::move(key);
                at += *at == ',';
            }
            ++at;
        } else if (*at == '"') {
            value.text = read_text(at);
        } else if (*at == 't' || *at == 'f' || *at == 'n') {
            value.number = *at == 't';
            at += *at == 'f' ? 5 : 4;
        } else {
            value.number = std::strtod(at, const_cast<char**>(&at));
        }
        return value;
    }

private:
    const Json* find(const std::string& name) const {
        for (const Json& item : items)
            if (item.key == name) return &item;
        return nullptr;
    }

    static std::string read_text(const char*& at) {
        std::string text;
        for (++at; *at != '"'; ++at) {
            if (*at != '\\') {
                text += *at;
            } else if (*++at == 'u') {  // only control characters are written so
                text += static_cast<char>(std::stoi(std::string(at + 1, 4), nullptr, 16));
                at += 4;
            } else {
                const size_t escape = std::string("bfnrt").find(*at);
                text += escape == std::string::npos ? *at : "\b\f\n\r\t"[escape];
            }
        }
        ++at;
        return text;
    }
};

inline void write(FILE* out, const Control& control) {
    std::fprintf(out, "\"acceleration\":%.17g", control.acceleration);
    if (control.steering) std::fprintf(out, ",\"steering\":%.17g", *control.steering);
}

inline void write(FILE* out, const Trajectory& points) {
    std::fputs("\"trajectory\":[", out);
    for (const Point& p : points) std::fprintf(out, "%s[%.17g,%.17g,%.17g]", &p == &points[0] ? "" : ",", p.time, p.x, p.y);
    std::fputc(']', out);
}

inline void write(FILE* out, const std::exception& error) {
    std::fputs("\"error\":\"", out);
    for (const unsigned char letter : std::string(error.what()))
        std::fprintf(out, letter < ' ' || letter == '"' || letter == '\\' ? "\\u%04x" : "%c", letter);
    std::fputc('"', out);
}

// With a planning_period, the planner is called that many seconds apart and not at every step.
template <class Planner>
int serve(double planning_period = 0) {
    FILE* out = fdopen(dup(STDOUT_FILENO), "w");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
    std::ios::sync_with_stdio(false);
    std::cout << std::unitbuf;
    Json hello;
    std::map<long, long> seeds;
    std::map<long, std::unique_ptr<Planner>> planners;
    for (std::string line; std::getline(std::cin, line);) {
        const char* at = line.c_str();
        const Json message = Json::read(at);
        if (message["type"].text == "hello") {
            hello = message;
            std::fprintf(out, planning_period ? "{\"protocol\":1,\"planning_period\":%.17g}\n" : "{\"protocol\":1}\n", planning_period);
        } else if (message["type"].text == "reset") {
            seeds[message["slot"].number] = message["seed"].number;
            planners.erase(message["slot"].number);
        } else if (message["type"].text == "step") {
            const long slot = message["slot"].number;
            std::fprintf(out, "{\"id\":%.0f,", message["id"].number);
            try {
                if (!planners[slot]) planners[slot] = std::make_unique<Planner>(hello["scene"], hello["settings"], seeds[slot]);
                write(out, planners[slot]->step(message));
            } catch (const std::exception& error) {
                write(out, error);
            }
            std::fputs("}\n", out);
        }
        std::fflush(out);
    }
    return 0;
}

}  // namespace carla_ast

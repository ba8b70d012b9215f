// Protocol 1 of carla-ast for C++17, on POSIX, with nothing to install. Copy this file beside your planner.
//
// serve<Planner>() builds Planner(scene, settings, seed) for each episode and calls its step(obs), which returns a
// Control, a Trajectory or a RearAxleTrajectory. An exception fails that episode alone. Whatever the planner prints
// goes to its log.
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
    double time, x, y;  // seconds from now; the ego's centre, unless in a RearAxleTrajectory
};
using Trajectory = std::vector<Point>;
struct RearAxleTrajectory {
    Trajectory points;  // for the middle of the rear axle, which is half a wheelbase behind the centre
};

struct Options {
    double planning_period = 0;    // seconds between calls; 0 is every step
    long episodes_at_once = 0;     // the most that this process can hold; 0 is any number
    bool deterministic = true;     // the same episode always gets the same answers
    bool wants_map = false;        // scene["map"]
    bool wants_opendrive = false;  // scene["opendrive"]
};

struct Json {
    double number = 0;  // true is 1
    bool is_null = false;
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
            value.is_null = *at == 'n';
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

inline void write(FILE* out, const RearAxleTrajectory& trajectory) {
    write(out, trajectory.points);
    std::fputs(",\"rear_axle\":true", out);
}

inline void write(FILE* out, const Options& options) {
    std::fprintf(out, "\"protocol\":1,\"deterministic\":%s", options.deterministic ? "true" : "false");
    if (options.planning_period) std::fprintf(out, ",\"planning_period\":%.17g", options.planning_period);
    if (options.episodes_at_once) std::fprintf(out, ",\"episodes_at_once\":%ld", options.episodes_at_once);
    std::fprintf(out, ",\"wants\":[%s%s%s]", options.wants_map ? "\"map\"" : "",
                 options.wants_map && options.wants_opendrive ? "," : "", options.wants_opendrive ? "\"opendrive\"" : "");
}

inline void write(FILE* out, const std::exception& error) {
    std::fputs("\"error\":\"", out);
    for (const unsigned char letter : std::string(error.what()))
        std::fprintf(out, letter < ' ' || letter == '"' || letter == '\\' ? "\\u%04x" : "%c", letter);
    std::fputc('"', out);
}

template <class Planner>
int serve(const Options& options) {
    FILE* out = fdopen(dup(STDOUT_FILENO), "w");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
    std::ios::sync_with_stdio(false);
    std::cout << std::unitbuf;
    Json scene, settings;
    std::map<long, long> seeds;
    std::map<long, std::unique_ptr<Planner>> planners;
    for (std::string line; std::getline(std::cin, line);) {
        const char* at = line.c_str();
        const Json message = Json::read(at);
        if (message["type"].text == "hello") {
            scene = message["scene"];
            settings = message["settings"];
            std::fputc('{', out);
            write(out, options);
            std::fputs("}\n", out);
        } else if (message["type"].text == "scene") {
            for (const Json& item : message.items)
                if (item.key != "type") scene.items.push_back(item);
        } else if (message["type"].text == "reset") {
            seeds[message["slot"].number] = message["seed"].number;
            planners.erase(message["slot"].number);
        } else if (message["type"].text == "step") {
            const long slot = message["slot"].number;
            std::fprintf(out, "{\"id\":%.0f,", message["id"].number);
            try {
                if (!planners[slot]) planners[slot] = std::make_unique<Planner>(scene, settings, seeds[slot]);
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

template <class Planner>
int serve(double planning_period = 0) {
    return serve<Planner>(Options{planning_period});
}

}  // namespace carla_ast

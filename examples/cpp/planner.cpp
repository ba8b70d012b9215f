// A C++ planner that drives as my_planner.py does.
//
//   g++ -O2 -std=c++17 examples/cpp/planner.cpp -o planner
//   carla-ast run --sut cmd:./planner --out run
#include <algorithm>
#include <cmath>

#include "carla_ast.hpp"

using carla_ast::Json;

struct Planner {
    double cruise_speed;

    Planner(const Json& scene, const Json& settings, long /*seed*/)
        : cruise_speed(settings.has("cruise_speed") ? settings["cruise_speed"].number : scene["speed_limit"].number) {}

    carla_ast::Control step(const Json& obs) {
        const double speed = obs["ego"]["speed"].number, stopping_distance = 6 + speed * speed / 10;
        for (const Json& actor : obs["actors"].items) {
            const double ahead = actor["s"].number - obs["ego"]["s"].number;
            if (0 < ahead && ahead < stopping_distance && std::abs(actor["d"].number) < 1.75) return {-8.0};
        }
        return {std::min(2.0, cruise_speed - speed)};
    }
};

int main() { return carla_ast::serve<Planner>(); }

// Incompressible flow of one fluid or two, by finite volumes. Link navatala::orchestrator.
// docs/CFD.md gives the method. Units are SI, or any that agree with each other.
// Errors are thrown as std::runtime_error. One thread at a time may use an orchestrator.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#define NAVATALA_CFD_EXPORT __attribute__((visibility("default")))

namespace Navatala::Cfd {

using Vector = std::array<double, 3>;

// A run of boundary faces. Those of an empty patch are the flat sides of a mesh one cell thick.
struct Patch {
  std::string name;
  std::int32_t start = 0;
  std::int32_t size = 0;
  bool is_empty = false;
};

// As in OpenFOAM. The internal faces come first, and then each patch's in turn. Seen from outside
// its owner, a face's points go anticlockwise.
struct Topology {
  std::vector<Vector> points;
  // Face f has the points from face_points[face_offsets[f]] up to face_offsets[f + 1].
  std::vector<std::int32_t> face_offsets;
  std::vector<std::int32_t> face_points;
  std::vector<std::int32_t> owner;
  std::vector<std::int32_t> neighbour;
  std::vector<Patch> patches;
};

// Polyhedral cells. It never changes, and its copies share one body.
class NAVATALA_CFD_EXPORT Mesh {
 public:
  struct Body;

  // Refuses a mesh that is broken, and names the face or the cell.
  explicit Mesh(Topology topology);
  // Two counts give a mesh one cell thick, of depth 1. The patches are xmin, xmax, ... zmax.
  static Mesh box(const std::vector<std::int64_t>& cells, const std::vector<double>& size);

  [[nodiscard]] const Topology& topology() const;
  [[nodiscard]] std::span<const Vector> cell_centres() const;
  [[nodiscard]] std::span<const double> cell_volumes() const;
  [[nodiscard]] std::span<const Vector> face_centres() const;
  // Out of the owner.
  [[nodiscard]] std::span<const Vector> face_areas() const;
  // These two are for the library's own use.
  explicit Mesh(std::shared_ptr<const Body> body) : body_(std::move(body)) {}
  [[nodiscard]] const Body& body() const { return *body_; }

 private:
  std::shared_ptr<const Body> body_;
};

struct Fluid {
  double density = 0;
  // Dynamic.
  double viscosity = 0;
};

// No slip. It may slide along itself.
struct Wall {
  Vector velocity{};
};

struct Slip {};

// Each has one value for the patch, or one for each of its faces.
struct Inlet {
  std::vector<Vector> velocity;
  std::vector<double> alpha{1};
};

// To still surroundings. Fluid may leave or enter.
struct Open {
  // At the highest open face. Below that, the weight of the gas (or of the one fluid) is added.
  double pressure = 0;
  // Of what enters. With none, it is that of the cell that it enters.
  std::optional<double> alpha = 0;
  // If given, the pressure holds at this height instead, and the weight that is added is that of
  // whatever fluid is at the face, as with OpenFOAM's p_rgh. Heights run against gravity.
  std::optional<double> level{};
  // Whether fluid that enters pays for its speed out of the pressure.
  bool total = true;
};

using Boundary = std::variant<Wall, Slip, Inlet, Open>;

class NAVATALA_CFD_EXPORT VofPressureOrchestrator {
 public:
  struct Config {
    Fluid liquid;
    // With none, there is one phase.
    std::optional<Fluid> gas{};
    Vector gravity{};
    double surface_tension = 0;
    // A patch that is not named is a wall at rest.
    std::map<std::string, Boundary> boundaries{};
    // The share of a cell that may flow out of it in a step.
    double courant = 0.5;
    double max_time_step = std::numeric_limits<double>::infinity();
    std::string backend = "auto";
    int ordinal = 0;
    bool use_float32 = false;
  };

  // Named arrays, from which a run with the same mesh and Config goes on to the same bits.
  using Checkpoint = std::map<std::string, std::vector<double>>;

  struct Progress {
    double time = 0;
    std::int64_t steps = 0;
    // Of the last step.
    double time_step = 0;
    double courant = 0;
    std::int64_t iterations = 0;
  };

  // `alpha` is the liquid's share of each cell, or empty with one phase. An empty velocity is zero.
  // The velocity is made free of divergence, and the pressure is found.
  VofPressureOrchestrator(const Mesh& mesh, const Config& config, std::span<const double> alpha,
                          std::span<const Vector> velocity = {}, double time = 0);
  VofPressureOrchestrator(const Mesh& mesh, const Config& config, const Checkpoint& checkpoint);
  VofPressureOrchestrator(VofPressureOrchestrator&&) noexcept;
  VofPressureOrchestrator& operator=(VofPressureOrchestrator&&) noexcept;
  ~VofPressureOrchestrator();

  // A step that fails changes nothing. Without `dt`, it is as long as is safe.
  void step(std::optional<double> dt = {});
  // One step, which lands on `until` if that is near. False, with no step, if it is there already.
  bool step_towards(double until);
  void run(double until);

  [[nodiscard]] Progress progress() const;
  [[nodiscard]] std::vector<double> alpha() const;
  [[nodiscard]] std::vector<Vector> velocity() const;
  // The whole pressure, weight included. With no open patch, its mean over the cells is zero.
  [[nodiscard]] std::vector<double> pressure() const;
  [[nodiscard]] Checkpoint checkpoint() const;

 private:
  class Flow;
  std::unique_ptr<Flow> flow_;
};

}  // namespace Navatala::Cfd

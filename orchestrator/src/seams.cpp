// Tells the parts of a mesh what they share.
#include "mesh.hpp"

namespace navatala::rt::cfd {
namespace {

// Both ranks list their common faces in the whole mesh's order.
Halo face_halo(const Topology& part, const Halo& of_cells, std::int64_t own) {
  std::vector<int> owners;
  for (const auto& [rank, count] : of_cells.receives) owners.insert(owners.end(), count, rank);
  std::map<int, std::vector<std::int32_t>> common;
  for (std::int32_t face = 0; face < std::ssize(part.neighbour); ++face) {
    const std::int32_t last = std::max(part.owner[face], part.neighbour[face]);
    if (last >= own) common[owners[last - own]].push_back(face);
  }
  Shares shares;
  std::vector<std::int32_t> sent;
  for (const auto& [rank, faces] : common) {
    shares.push_back({rank, std::ssize(faces)});
    sent.insert(sent.end(), faces.begin(), faces.end());
  }
  return {of_cells.ranks, shares, std::move(sent), shares};
}

}  // namespace

void join_parts(Mesh::Body& part, std::shared_ptr<Communicator> ranks,
                std::vector<std::int32_t> cell_numbers, std::vector<std::int64_t> ghosts) {
  Numbering cells{Partition(std::move(ranks), std::ssize(cell_numbers)), std::move(ghosts)};
  Halo of_cells = cells.halo();
  Halo of_faces = face_halo(part.topology, of_cells, cells.partition.own());
  part.seams =
      Seams{std::move(cells), std::move(of_cells), std::move(of_faces), std::move(cell_numbers)};
}

}  // namespace navatala::rt::cfd

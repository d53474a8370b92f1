#include <opflow/io/spreadsheet/spreadsheet.hpp>

#include "support/catch.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("stations are the same however a spreadsheet saves them") {
  const auto [text, has_names] = GENERATE(table<std::string, bool>({
      {"0.5,-1250\n2,0.125\n", false},
      {"  0.5   -1.25e3\n  2.0 +1.25D-1", false},
      {"\uFEFFname,x,y\r\nA,0.5,-1250\r\n\"B, 2\",2,0.125\r\n", true},
      {"Survey of 2024;;\n\nX (m);Y (m);Station\n;;\n0,5;\u22121.250;A\n;;\n2;0,125;B, 2\n;;\n", true},
      {"sep=,\nname,y,x\n,m,m\nA,\"-1,250\",0.5\n# moved\n\"B, 2\",0.125,2\n", true},
      {"A\t0,5\t-1250\rB, 2\t2\t0,125\r", true},
      {"# x z\n0,5 -1250\n2 0,125\n", false},
      {",,x,depth,y\n,,0.5,7,-1250\n,,2,8,0.125\n", false},
  }));
  CAPTURE(text);
  const ScratchFolder folder;
  const Stations stations = read_stations(folder.write("stations.csv", text), 2);
  CHECK(stations.points == std::vector<Point>{{0.5, -1250}, {2, 0.125}});
  CHECK(stations.names == (has_names ? std::vector<std::string>{"A", "B, 2"} : std::vector<std::string>()));
}

TEST_CASE("what cannot be read for certain is refused by its row") {
  const auto [text, row, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"x,y\n1,2\n\n3,n/a\n5,6\n", "row 4", "column 2 has 'n/a', which is no finite number"},
      {"x,y\nO.5,2\n3,4\n5,6\n", "row 2", "column 1 has 'O.5'"},
      {"x,y\n1,2\n,4\n", "row 3", "column 1 is empty"},
      {"1,2\n3,4\nTotal\n", "row 3", "'Total'"},
      {"A,1,2\nB,3,4\nTotal,4,6\n", "row 3", "sum up"},
      {"x,y\n1,2\n#N/A,4\n5,6\n", "row 3", "'#N/A'"},
      {"0,5,1,5\n2,5,3,5\n", "row 1", "4 columns of numbers"},
      {"x,y\n0,5,1,5\n2,5,3,5\n", "row 2", "4 columns of numbers"},
      {"1.250;2\n3;4\n", "row 1", "one for thousands"},
      {"0,5;2\n0.5;4\n", "row 2", "decimal mark ','"},
      {"x,y\n", ".csv", "no row has 2 numbers"},
      {std::string("\xFF\xFEx\0,\0", 6), ".csv", "UTF-16"},
  }));
  CAPTURE(text);
  const ScratchFolder folder;
  const Parts error =
      parts_of_error([&, text = text] { read_stations(folder.write("stations.csv", text), 2); });
  CHECK(error[0].ends_with(row));
  CHECK_THAT(error[1], says(cause));
}

TEST_CASE("a table is a file's second column over its first") {
  const ScratchFolder folder;
  const Discretization dg(box_mesh({.cells = {1}}), 1, on_host());
  const auto read = [&](const std::string& text) {
    return opflow::table(folder.write("f.csv", text), stack({0.25, 1}));
  };
  for (const char* text : {"0,1\n0.5,3\n1.5,-1", "Shot 3\nt;f;g\n0;1;9\n0,5;3;9\n1,5;-1;9\n",
                           "1.5 -1\n0.5 3\n0 1\n", ",t,f\n0,0,1\n1,0.5,3\n2,1.5,-1\n"})
    CHECK(dg.evaluate(read(text)).values() == std::vector{2.0, 1.0});
  CHECK_THROWS_WITH(read("t,f\n0,1\n2,3\n1,4\n3,5"), says("row 4: the first column has 1 after 2"));
  CHECK_THROWS_WITH(read("0,0,1,5\n1,5,2,5\n2,5,0,5"), says("decimal commas"));
}

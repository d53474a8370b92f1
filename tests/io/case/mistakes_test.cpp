#include "cases.hpp"
#include "support/errors.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("a face value added to a volume field is refused") {
  check_edit("wave_speed", "rhs.p = 'p + jump(p)'\nwave_speed",
             {"wave.toml:15: equation.rhs.p", "faces", "lift"});
}

TEST_CASE("a bare field in a numerical flux is refused") {
  check_edit("wave_speed", "numerical_flux.p = 'dot(u, n)'\nwave_speed",
             {"wave.toml:15: equation.numerical_flux.p", "interior"});
}

TEST_CASE("a shape mismatch is refused at its key") {
  check_edit("\"c * p * identity(2)\"", "'[p, p]'", {"wave.toml:14: equation.flux.u"});
  check_edit("\"c * u\"", "'u + [1, 2, 3]'", {"wave.toml:13: equation.flux.p"});
  check_edit("u = [0, 0]", "u = [0, 0, 0]", {"wave.toml:22: initial.u"});
  check_edit("u - 2 * dot(u, n) * n", "[1, 2, 3]", {"wave.toml:18: boundary.default.u"});
  check_override("equation.flux.u=u", {"--set equation.flux.u"});
  check_override("boundary.default.p=u", {"--set boundary.default.p", "state of 'p'"});
  check_override("boundary.xmin.numerical_flux.p=u", {"--set boundary.xmin.numerical_flux.p"});
  check_override("exact.p=[x, y]", {"--set exact.p"});
  check_override("equation.wave_speed=u", {"--set equation.wave_speed", "scalar"});
  check_override("mesh.box.cells=[1, 1, 1]", {"wave.toml:"});
}

TEST_CASE("a wrong boundary state is blamed on its own key") {
  for (const auto& [assignment, key] : {std::pair("boundary.default.p=u", "boundary.default.p"),
                                        std::pair("boundary.xmin.p=2 * u", "boundary.xmin.p")})
    CHECK_THROWS_WITH(load(kWave, {assignment}), Catch::Matchers::StartsWith(std::string("--set ") + key));
}

TEST_CASE("a negative number is no wave speed") {
  for (const std::string speed : {"-1", "-0.5", "'-2'"})
    check_override("equation.wave_speed=" + speed, {"--set equation.wave_speed", "negative"});
  check_refused(kWave, {"let.s=-1", "equation.wave_speed=s"}, {"--set equation.wave_speed", "negative"});
  CHECK_NOTHROW(load(kWave, {"equation.wave_speed=-(-1)"}));
}

TEST_CASE("Rusanov's flux takes the magnitude of the wave speed") {
  const auto norms = [](const std::string& speed) {
    Simulation simulation = on_host(kWave, {"equation.wave_speed=" + speed});
    simulation.run();
    return simulation.measure().norm;
  };
  CHECK(norms("-c") == norms("c"));
  CHECK(norms("2 * c") != norms("c"));
}

TEST_CASE("a monitor is the same for the whole mesh") {
  check_override("monitor.m=p", {"--set monitor.m", "integral"});
}

TEST_CASE("a real field takes no complex value") {
  for (const std::string key :
       {"initial.p", "exact.p", "equation.rhs.p", "equation.wave_speed", "boundary.default.p"})
    check_override(key + "=complex(1, 2)", {"--set " + key, "must be real"});
}

TEST_CASE("a missing input is refused") {
  check_edit("c = 1\n", "", {"wave.toml:12: equation.flux.p", "unknown name 'c'"});
  check_edit("u = [0, 0]", "", {"wave.toml:12: equation.fields[1]", "add initial.u or exact.u"});
  check_edit("wave_speed = \"c\"", "", {"wave.toml:1", "wave_speed"});
  check_override("boundary.xmin=exact", {"--set boundary.xmin", "exact.p"});
}

TEST_CASE("a missing key is refused") {
  check_edit("order = 2", "", {"wave.toml:1: mesh", "'mesh.order' is missing"});
  check_edit("box = { cells = [2, 2] }", "", {"wave.toml:1: mesh", "file", "box"});
  check_edit("steps = 2", "", {"wave.toml:24: time", "time.end or time.steps"});
  check_refused("", {}, {"wave.toml: 'mesh' is missing"});
}

TEST_CASE("an unknown name gets the nearest known one") {
  check_edit("p = \"mode\"", "p = '2 * mdoe'", {"wave.toml:21: initial.p", "did you mean 'mode'?"});
  check_edit("flux.u", "flux.U", {"wave.toml:14: equation.flux.U", "did you mean 'u'?"});
  check_edit("default.u", "default.uu", {"wave.toml:18: boundary.default.uu", "did you mean 'u'?"});
  check_edit("cos(pi * y)", "coss(pi * y)", {"wave.toml:9: let.mode", "did you mean 'cos'?"});
  check_override("time.stepper=rk44", {"--set time.stepper", "did you mean 'rk4'?"});
}

TEST_CASE("an unknown key gets the nearest known one") {
  check_edit("order", "odrer", {"wave.toml:3: mesh.odrer", "did you mean 'order'?"});
  check_edit("cells", "cell", {"wave.toml:2: mesh.box.cell", "did you mean 'cells'?"});
  check_edit("[equation]", "[equations]", {"wave.toml:11: equations", "did you mean 'equation'?"});
  check_override("output.dirctory=out", {"--set output.dirctory", "did you mean 'directory'?"});
}

TEST_CASE("a key outside its table is pointed to the one inside") {
  check_override("order=3", {"--set order", "did you mean 'mesh.order'?"});
  check_override("c=2", {"did you mean 'parameters.c'?"});
  check_override("mesh.cells=[4, 4]", {"did you mean 'mesh.box.cells'?"});
}

TEST_CASE("what newcomers take to be built in is explained") {
  check_override("equation.source.p=1", {"--set equation.source", "equation.rhs"});
  check_override("initial.p=e^x", {"exp(a)"});
  check_override("equation.rhs.p=i * p", {"complex(0, 1)"});
  check_override("monitor.error=norm(p - exact)", {"[let]"});
  check_refused("\x89HDF\r\n", {}, {"--restart=FILE"});
}

TEST_CASE("a tolerance below the rounding is refused at its key") {
  check_refused(kWave, {"mesh.precision=float32", "time.stepper=bs32", "time.tolerance=1e-10"},
                {"--set time.tolerance", "float32"});
}

TEST_CASE("a cycle is shown") {
  check_edit("[let]", "[let]\na = 'b + 1'\nb = [1, 'd']\nd = '2 * a'",
             {"wave.toml:9: let.a", "let.a -> let.b -> let.d -> let.a"});
  check_override("let.mode=2 * mode", {"let.mode -> let.mode"});
  check_refused(kWave, {"let.mean=avg(u)", "boundary.default.u=mean"},
                {"the boundary states -> boundary.default.u -> let.mean -> the boundary states", "interior"});
}

TEST_CASE("a misspelt boundary is refused with the mesh's names") {
  check_edit("default.u", "xmni = {}\ndefault.u", {"wave.toml:18: boundary.xmni", "'xmin'", "'ymax'"});
  check_override("monitor.m=integral(p, \"xmaxx\")", {"--set monitor.m", "'xmax'"});
  check_refused(kWave, {"equation={fields = ['p', 'u[2]'], rhs.p = '-p'}", "boundary.top={}"},
                {"--set boundary.top", "'ymax'"});
}

TEST_CASE("an uncovered boundary is refused") {
  check_edit("default.u", "xmin = {}\nxmax = {}\nymin.u", {"wave.toml:", "ymax", "default"});
  check_edit("default.u = \"u - 2 * dot(u, n) * n\"", "", {"wave.toml:", "xmin", "default"});
}

TEST_CASE("a boundary covered twice is refused") {
  const ScratchFolder folder;
  const auto mesh = folder.write("twice.msh", R"($MeshFormat
2.2 0 8
$EndMeshFormat
$PhysicalNames
2
1 1 "floor"
1 2 "walls"
$EndPhysicalNames
$Nodes
3
1 0 0 0
2 1 0 0
3 0 1 0
$EndNodes
$Elements
3
1 1 2 1 1 1 2
2 1 2 2 1 1 2
3 2 2 3 1 1 2 3
$EndElements
)");
  check_refused(wave_with("default.u", "floor = {}\nwalls = {}\ndefault.u"), {"mesh.file=" + mesh.string()},
                {"wave.toml:1", "floor", "walls"});
}

TEST_CASE("a name has one meaning") {
  check_edit("[let]", "[let]\nc = 2", {"wave.toml:9: let.c", "already a parameter", "wave.toml:6"});
  check_override("parameters.u=1", {"--set parameters.u", "already a field"});
  check_edit("\"u[2]\"", "'u[2]', 'p'", {"equation.fields[2]", "already a field"});
  for (const std::string name : {"x", "y", "z", "t", "n", "pi", "a b"})
    check_override("let." + name + "=1", {"--set let.", name});
}

TEST_CASE("initial and exact values cannot use fields") {
  check_refused(kWave, {"let.speed=length(u)", "initial.p=speed"}, {"--set initial.p", "the field 'u'"});
}

TEST_CASE("a let that nothing uses is still parsed") {
  check_override("let.idle=1 +", {"--set let.idle"});
  check_override("let.idle=nothing", {"--set let.idle", "unknown name 'nothing'"});
}

TEST_CASE("a declared dtype is asserted") {
  const std::string text = wave_with("[\"p\",", "['p: float64',");
  CHECK(on_host(text).run().steps == 2);
  check_refused(text, {"mesh.precision=float32"}, {"wave.toml:12: equation.fields[0]", "float64", "float32"});
}

TEST_CASE("a value of the wrong kind or out of range is refused at its key") {
  for (const std::string assignment : {"mesh=1",
                                       "mesh.order=0",
                                       "mesh.order=9",
                                       "mesh.order=2.5",
                                       "mesh.order='2'",
                                       "mesh.order=1e300",
                                       "mesh.precision=double",
                                       "mesh.precision=64",
                                       "mesh.file=3",
                                       "mesh.box=[2, 2]",
                                       "mesh.box.cells=4",
                                       "mesh.box.cells=[]",
                                       "mesh.box.cells=[2, 0]",
                                       "mesh.box.cells=[4294967298, 2]",
                                       "mesh.box.lower=[0]",
                                       "mesh.box.upper=[1, nan]",
                                       "mesh.box.periodic=1",
                                       "mesh.box.periodic=[true]",
                                       "parameters.c=2 * x",
                                       "parameters.c=1 / 0",
                                       "parameters.c=1 // 0",
                                       "parameters.c=inf",
                                       "let=1",
                                       "let.mode=true",
                                       "let.mode=[]",
                                       "let.mode=2026-01-01",
                                       "let.mode={a = 1}",
                                       "equation.fields=p",
                                       "equation.fields=[]",
                                       "equation.fields=[1]",
                                       "equation.flux=u",
                                       "boundary=exact",
                                       "boundary.xmin=wall",
                                       "boundary.xmin=0",
                                       "boundary.xmin.numerical_flux=0",
                                       "time.dt=0",
                                       "time.dt=nan",
                                       "time.cfl=-1",
                                       "time.steps=-1",
                                       "time.steps=1.5",
                                       "time.end=-1",
                                       "time.end=inf",
                                       "output.directory=",
                                       "output.every=0",
                                       "output.checkpoint_every=-1",
                                       "output.fields=p",
                                       "output.fields=[1]",
                                       "data.a=a.msh",
                                       "output.monitor_every=0"})
    check_override(assignment, {"--set " + assignment.substr(0, assignment.find('='))});
  check_override("mesh.box.upper=[1, 0]", {"wave.toml:2: mesh.box"});
}

TEST_CASE("alternatives exclude each other in a file") {
  check_refused(kWave + "cfl = 1", {}, {"wave.toml:27: time.cfl", "'dt' and 'cfl'"});
  check_refused(kWave + "end = 1", {}, {"wave.toml:27: time.end", "'steps' and 'end'"});
  check_edit("order", "file = 'a.msh'\norder", {"wave.toml:2: mesh.box", "'file' and 'box'"});
}

TEST_CASE("text that is not TOML is refused") {
  check_edit("\"c * u\"", "c * u", {"wave.toml:13:10", "quotes"});
  check_refused(std::string("\xff\xfe[\0m\0", 6), {}, {"UTF-16"});
  for (const char* assignment : {"mesh.order", "=1", "mesh..order=1", "'mesh.order=1"})
    check_override(assignment, {"KEY=VALUE"});
}

TEST_CASE("what editors and other languages do to a file is named, with its fix") {
  for (const auto& [line, fix] : std::map<std::string, std::string>{{"c = 1\rd = 2", "CR alone"},
                                                                    {"```toml", "Markdown"},
                                                                    {"c =\u00a01", "no-break space"},
                                                                    {"c = \u201c1\u201d", "curly quotes"},
                                                                    {"c = \u22121", "minus sign"},
                                                                    {"c = 1 # caf\xe9 noir", "as UTF-8"},
                                                                    {"c = 1,5", "decimal point"},
                                                                    {"c = .5", "0.5"},
                                                                    {"c = 1.", "2.0"},
                                                                    {"c: 1", "equals sign"},
                                                                    {"c = 1;", "semicolon"},
                                                                    {"c = True", "lower case"},
                                                                    {"c = 1\nc = 2", "once"},
                                                                    {R"(c = "D:\meshes")", "'/'"},
                                                                    {R"(c = "C:\Users")", "'/'"},
                                                                    {R"x(c = "in_region("a")")x", "single"}})
    check_edit("c = 1", line, {"wave.toml:", fix});
}

TEST_CASE("a path as Windows or a shell has it is not taken for another") {
  check_refused(kWave + "[output]\ndirectory = \"out\\new\"", {}, {"output.directory", "backslash"});
  check_override("output.directory=out\\a", {"backslash"});
  check_override("mesh.file=~/a.msh", {"home folder"});
}

TEST_CASE("a derived field lives on the volume, under a name of its own") {
  check_override("output.fields.j=jump(p)", {"--set output.fields.j", "lift"});
  check_override("output.fields.p=2 * p", {"--set output.fields.p", "another name"});
  check_override("output.fields={'' = 'p'}", {"--set output.fields", "name is empty"});
  check_override("output.fields.r=in_region('glass')", {"--set output.fields.r", "'glass'"});
}

TEST_CASE("of all scalars only 0 stands for a vector in a term") {
  for (const std::string key : {"equation.rhs.u", "after_stage.u", "time.implicit.u"}) {
    const Overrides stiff{"time.stepper=ark3", "time.implicit.p=-p"};
    for (const char* value : {"=-p / 10", "=1"})
      check_refused(kWave, {stiff[0], stiff[1], key + value}, {"--set " + key, "several components"});
    CHECK_NOTHROW(load(kWave, {stiff[0], stiff[1], key + "=0"}));
  }
}

TEST_CASE("a monitor's name must suit the log, even if none is written") {
  for (const std::string name : {"''", "my name", "order"})
    check_override("monitor." + name + "=1", {"--set monitor.", "the log cannot hold"});
  CHECK_THROWS_WITH(on_host(kWave, {"monitor.dt=1"}).run(), says("monitor.dt") && says("clashes"));
}

TEST_CASE("a probe outside the mesh is refused before the run") {
  for (const std::string key : {"monitor.a", "output.fields.a"})
    check_override(key + "=probe(p, [2, 0])", {"--set " + key, "outside the mesh"});
}

TEST_CASE("a monitor that clashes with another quantity is refused as the case is read") {
  for (const Overrides& overrides :
       {Overrides{"monitor.t_sim=1"}, Overrides{"monitor.machine=1"}, Overrides{"monitor.a=1", "monitor.A=1"},
        Overrides{"steady={}", "monitor.residual=1"}})
    CHECK_THROWS_WITH(load(kWave, overrides), says("--set monitor.") && says("clashes"));
  CHECK_NOTHROW(load(kWave, {"monitor.residual=1"}));
}

TEST_CASE("an error from below keeps its cause and its hint, and the key joins its place") {
  const auto refusal = [](const Overrides& overrides) {
    return parts_of_error([&] { load(kWave, overrides); });
  };
  CHECK(refusal({"mesh.file=absent.msh"}) == Parts{"--set mesh.file: absent.msh",
                                                   "cannot read the file: No such file or directory",
                                                   "check the path and its permissions"});
  CHECK(refusal({"steady.tolerance=2"}) ==
        Parts{"--set steady.tolerance", "the tolerance is 2", "give a number between 0 and 1"});
}

"""The hosts that PBS, LSF, Grid Engine and mpi-operator give a job, in their documented forms."""

import unittest

from stand_ins import FIRST, SECOND, TRUE, StandInTest

A, B = FIRST, SECOND
FILES = {
    "PBS_NODEFILE": f"{A}\n{A}\n{B}\n",
    "LSB_DJOB_HOSTFILE": f"{A}\n{A}\n{B}\n",
    "PE_HOSTFILE": f"{A} 1 all.q@{A} UNDEFINED\n{B} 1 all.q@{B} 0,0:0,1\n{A} 1 long.q@{A} <NULL>\n",
    "OMPI_MCA_orte_default_hostfile": f"{A} slots=2\n{B} slots=1\n",
    "PRTE_MCA_prte_default_hostfile": f"{A} slots=2\n{B} slots=1\n",
    "HYDRA_HOST_FILE": f"{A}:2\n{B}:1\n",
    "I_MPI_HYDRA_HOST_FILE": f"{A}:2\n{B}:1\n",
}
VALUES = {"LSB_MCPU_HOSTS": f"{A} 2 {B} 1 ", "LSB_HOSTS": f"{A} {A} {B}"}


class Allocations(StandInTest):
    def give_file(self, variable: str, text: str) -> None:
        (self.folder / variable).write_bytes(text.encode())
        self.variables[variable] = str(self.folder / variable)

    def test_each_file_gives_the_hosts_and_their_slots(self) -> None:
        for variable, text in FILES.items():
            for typed in text, "\ufeff# hosts\r\n\r\n" + text.replace("\n", " \r\n"):
                with self.subTest(variable=variable, typed=typed):
                    self.give_file(variable, typed)
                    self.assertEqual(self.hosts_of_ranks(), [A, A, B])
            del self.variables[variable]

    def test_lsfs_variables_give_the_hosts_and_their_slots(self) -> None:
        for variable, value in VALUES.items():
            self.variables[variable] = value
            self.assertEqual(self.hosts_of_ranks(), [A, A, B])
            del self.variables[variable]

    def test_flags_place_ranks_within_an_allocation(self) -> None:
        self.give_file("PBS_NODEFILE", FILES["PBS_NODEFILE"])
        self.assertEqual(self.hosts_of_ranks("-n", 2), [A, A])
        self.assertEqual(self.hosts_of_ranks("-ppn", 1), [A, B])
        self.assertEqual(self.hosts_of_ranks("--map-by", "node"), [A, B, A])

    def test_flags_come_first_and_then_slurm_hydras_file_an_allocation_and_open_mpis(self) -> None:
        for slots, variable in enumerate(
            ["OMPI_MCA_orte_default_hostfile", "PBS_NODEFILE", "HYDRA_HOST_FILE"], 1
        ):
            self.give_file(variable, f"{A}\n" * slots)
            self.assertEqual(self.hosts_of_ranks(), [A] * slots)
        self.assertEqual(self.hosts_of_ranks("-H", B), [B])
        self.allocate("a", "b")
        self.assertEqual(self.hosts_of_ranks(), ["a", "b"])

    def test_an_allocation_of_this_machine_needs_no_other_launcher(self) -> None:
        self.give_file("PBS_NODEFILE", "localhost\n" * 3)
        result = self.mpirun("/usr/bin/printenv", "WEFT_SIZE")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "3\n" * 3, ""))

    def test_nor_do_ranks_that_fit_in_this_machines_part_of_one(self) -> None:
        self.give_file("PBS_NODEFILE", f"localhost\nlocalhost\n{A}\n")
        result = self.mpirun("-n", 2, "/usr/bin/printenv", "WEFT_SIZE")
        self.assertEqual((result.returncode, result.stdout), (0, "2\n" * 2))

    def test_a_schedulers_file_that_a_container_hides_gets_a_warning(self) -> None:
        self.variables["PBS_NODEFILE"] = "/no/such/file"
        result = self.mpirun("-n", 1, TRUE)
        self.assertEqual(result.returncode, 0)
        self.assertRegex(result.stderr, r"\Ampirun: PBS_NODEFILE is ignored.*/no/such/file.*\n\Z")

    def test_a_host_file_that_is_missing_is_refused(self) -> None:
        self.variables["HYDRA_HOST_FILE"] = "/no/such/file"
        self.assert_refused(self.mpirun(TRUE), 2, "HYDRA_HOST_FILE", "/no/such/file")

    def test_a_damaged_allocation_is_refused_with_its_place(self) -> None:
        for value, phrase in (f"{A} 2 {B}", "no number of slots"), (f"{A} two", '"two"'):
            self.variables["LSB_MCPU_HOSTS"] = value
            self.assert_refused(self.mpirun(TRUE), 2, "LSB_MCPU_HOSTS: ", phrase)
        del self.variables["LSB_MCPU_HOSTS"]
        self.give_file("PE_HOSTFILE", f"{A} 1 q 0\n-oProxy 2 q 0\n")
        self.assert_refused(self.mpirun(TRUE), 2, "PE_HOSTFILE, line 2", '"-oProxy"')


if __name__ == "__main__":
    unittest.main()

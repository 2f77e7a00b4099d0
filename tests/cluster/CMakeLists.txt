weft_script_test(allocations)
weft_script_test(host_lists)
weft_script_test(words)

# A Python test that runs on support/cluster.py, and is skipped where that cannot start. Such
# tests are long, so they start first.
function(weft_cluster_test name)
    weft_script_test(${name})
    set_tests_properties(cluster/${name} PROPERTIES SKIP_RETURN_CODE 77 COST 60)
endfunction()

weft_cluster_test(hosts)
weft_cluster_test(prterun)
weft_cluster_test(srun)
weft_cluster_test(srun_pmi2)
weft_cluster_test(hydra)

weft_mpi_program(failure)
weft_mpi_program(pair)
weft_cluster_test(across)
set_tests_properties(cluster/across PROPERTIES RESOURCE_LOCK memory TIMEOUT 1200)
weft_cluster_test(failures)
weft_cluster_test(lost_hosts)
weft_cluster_test(many_hosts)
weft_cluster_test(sessions)
weft_cluster_test(spawning)
weft_cluster_test(pmi)
weft_cluster_test(interfaces)

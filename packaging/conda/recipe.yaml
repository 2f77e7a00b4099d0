# conda's h5py, PETSc and others depend on its mpich, which has the names of Weft's files. So Weft
# keeps to opt/weft, and activating the environment puts its commands first on PATH.
package:
  name: weft-mpi
  version: "0.1.0"

source:
  path: ../..

build:
  skip: not linux
  script:
    - cmake -S . -B build -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX="$PREFIX/opt/weft"
      -DWEFT_DEFAULT_FC=gfortran
    - cmake --build build --parallel "$CPU_COUNT" --target install
    - install -D -m 644 "$RECIPE_DIR/activate.sh" "$PREFIX/etc/conda/activate.d/weft.sh"
    - install -D -m 644 "$RECIPE_DIR/deactivate.sh" "$PREFIX/etc/conda/deactivate.d/weft.sh"

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ compiler('cuda') }}
    - ${{ compiler('fortran') }}
    - ${{ stdlib('c') }}
    - cmake >=3.20
    - ninja
    - pkg-config
    - python >=3.9
  host:
    - elfutils
    - libhwloc
    - libpmix-devel
    - ucx >=1.13
    # The pkg-config files of elfutils and hwloc name these.
    - liblzma-devel
    - libxml2-devel
    - zlib
    - zstd
  ignore_run_exports:
    # Weft links no CUDA library and no C++ one.
    by_name: [cuda-version, libstdcxx]
    from_package: [liblzma-devel, libxml2-devel, zlib, zstd]

tests:
  - script:
      - weft-info --json | grep sm_
      - mpicc $LDFLAGS "$PREFIX/opt/weft/share/doc/weft/examples/heat.c" -o heat -lm
      - mpirun -n 3 ./heat 12 | grep '3 x 1 x 1 blocks'
      - mpirun -n 3 python -c 'from mpi4py import MPI; assert "Weft" in MPI.Get_library_version()'
    requirements:
      run:
        - c-compiler
        - mpi4py
        - mpich

about:
  summary: A GPU-aware MPI library on the standard ABI
  license: BSD-3-Clause
  license_file: LICENSE

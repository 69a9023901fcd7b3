cmake_minimum_required(VERSION 3.25)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "-O3 builds slower, and gains nothing here")
project(pinyon VERSION 0.1.0 LANGUAGES CXX)

option(PINYON_READERS_ONLY "Only read reports and traces: leave out all that runs programs, which needs Linux" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  # It blames callers for what libstdc++ 12's stable_sort uses, and `&` is how loops here stay free of branches.
  add_compile_options(-Wno-deprecated-declarations -Wno-bitwise-instead-of-logical -Wno-pass-failed)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()

if(SKBUILD) # pip shows this only if the build fails
  file(STRINGS scripts/packages/build.txt packages REGEX "^[^#]")
  list(JOIN packages " " packages)
  message(NOTICE "If something is not found below, install these, as Debian names them:\n  apt-get install ${packages}")
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET GLOBAL re2)
# Its -pthread is not needed, and would keep its users from sharing the precompiled header.
set_property(TARGET PkgConfig::re2 PROPERTY INTERFACE_COMPILE_OPTIONS "")

include(cmake/layers.cmake)
add_subdirectory(workers)

# From the bottom layer up. ARCHITECTURE.md says which may use which.
set(PINYON_LINUX_LAYERS runner judge page profile serving)
foreach(layer base hardware trace report roofline runner judge advice page profile serving tools mcp cli)
  if(NOT PINYON_READERS_ONLY OR NOT layer IN_LIST PINYON_LINUX_LAYERS)
    add_subdirectory(src/${layer})
  endif()
endforeach()

add_executable(pinyon src/main.cpp)
target_link_libraries(pinyon PRIVATE pinyon_cli pinyon_mcp)
include(cmake/install.cmake)

if(NOT PINYON_READERS_ONLY)
  add_subdirectory(tests/unit EXCLUDE_FROM_ALL)
  add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)
endif()

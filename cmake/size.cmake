# Keeps the executable of mingw-w64 gcc small.
if(NOT (WINVITALS_SMALL AND MINGW AND CMAKE_C_COMPILER_ID STREQUAL "GNU"
        AND CMAKE_BUILD_TYPE STREQUAL "Release"))
  return()
endif()

# What runs for each process, counter instance, series or line of a log is compiled for speed. The
# rest is seldom run or mostly waits for Windows, and is compiled for size.
set(hot
  src/base/{arena,batch,buffer,map,pattern_index,text}
  src/counters/{history,instances,reader}
  src/formats/{counter_block,counter_value,process_list,w3c_log}
  src/output/{encoder,protobuf,seniority,series,snappy,store,value}
  src/output/encoders/{dogstatsd,influx,json,otlp,remote_write,tags}
  src/output/scrape/{page}
  src/processes/{process_table}
  src/sets/{objects})
list(JOIN hot "|" hot)
string(REGEX REPLACE "{([^}]*)}" "(\\1)" hot "${hot}")
string(REPLACE "," "|" hot "${hot}")
wv_glob(sources "src/*.c")
list(FILTER sources INCLUDE REGEX "/(${hot})\\.c$")
set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS -O2)

# GNU ld drops no unused function of a 64-bit executable, since its unwind data refers to it. So the
# product is optimised as a whole when it is linked. The objects hold machine code too, which the
# tests link as it is: there are hundreds of them.
list(TRANSFORM WV_LAYERS PREPEND wv_ OUTPUT_VARIABLE libraries)
foreach(library IN LISTS libraries ITEMS wv_cjson wv_llhttp uv_a)
  if(TARGET ${library})
    get_target_property(type ${library} TYPE)
    if(type STREQUAL STATIC_LIBRARY)
      # gcc would pad each table to 32 bytes, and reach each global through a pointer.
      target_compile_options(${library} PRIVATE
        -Os -flto -ffat-lto-objects -malign-data=abi -mcmodel=small)
    endif()
  endif()
endforeach()
target_link_options(wv_options INTERFACE
  "$<IF:$<STREQUAL:$<TARGET_PROPERTY:NAME>,winvitals>,-flto;-flto-partition=one;-Os;-g1,-fno-lto>")

# libuv 1.44 looks for a free name for a pipe by counting up from the pointer -1. Optimised together
# with its caller that loop never ends, and so a second worker would never start.
if(TARGET uv_a)
  set_property(SOURCE "${libuv_SOURCE_DIR}/src/win/pipe.c" TARGET_DIRECTORY uv_a
    APPEND PROPERTY COMPILE_OPTIONS -fno-lto)
endif()

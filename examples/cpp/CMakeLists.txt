cmake_minimum_required(VERSION 3.25)
project(Regression LANGUAGES CXX)

find_package(Tempe 0.1 REQUIRED)

add_executable(regression regression.cpp)
target_link_libraries(regression PRIVATE Tempe::Tempe)

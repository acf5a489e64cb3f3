# Compiles the samples of GoogleTest.
SOURCE := /usr/src/googletest/googletest
VPATH := $(SOURCE)/samples
CXXFLAGS := -I$(SOURCE)/include

all: $(patsubst %.cc,%.o,$(notdir $(wildcard $(VPATH)/*.cc)))

# The peer protocol belongs to a program, not to lib/, so its fuzz target names its own sources.
$(B)/fuzz-peer: $(call objects,$(addprefix daemon/reporter/,codec.c packed_part.c gather/peer_message.c))
$(B)/fuzz-peer: LIB_PACKAGES += libcrypto

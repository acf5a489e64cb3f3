$(eval $(call program,dcprofd,$(wildcard daemon/supervisor/*.c),))

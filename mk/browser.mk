# The web pages: installed for the server, and built into the client for `--html`.
CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js
WEB_MODULES := $(patsubst server/web/%.js,%,$(wildcard server/web/*.js))
WEB_FILES := $(addprefix $(B)/web/,index.html style.css chart.min.js $(WEB_MODULES:%=%.js))

all: $(WEB_FILES)
INSTALL_server += $(foreach file,$(WEB_FILES),644:$(file):share/dcprof/web/$(notdir $(file)))

$(B)/web/chart.min.js: $(CHART_JS)
	$(Q)install -D -m 644 $< $@
$(B)/web/%: server/web/%
	$(Q)install -D -m 644 $< $@

$(eval $(call registry,web_modules,$(WEB_MODULES),lib/render/html.c))
$(B)/obj/lib/render/html.o: $(WEB_FILES)
$(B)/obj/lib/render/html.o: private OUR_CFLAGS += -Wa,-I$(B)

// Pictures of arithmetic that went wrong: the way of its result, step by step.
#include "report/sketch/sketch.h"

void sketch_way_of_value(Draft *draft)
{
    int device = sketch_lane(draft, "the device", NULL), host = NO_LANE, row = 0;
    FOR_EACH (spot, draft->incident->spots) {
        const char *label = sketch_label(draft, spot, NULL);
        if (!label)
            continue;
        if (spot->on_host) {
            host = host == NO_LANE ? sketch_lane(draft, "the host", NULL) : host;
            sketch_step(draft, device, row, NULL, "hands it over")->to = host;
        }
        PictureStep *step = sketch_step(draft, spot->on_host ? host : device, row++, spot, label);
        step->tone = spot == draft->subject ? TONE_FAULT : TONE_PLAIN;
    }
    sketch_caption(draft, "The value goes wrong in the first step. The others carry it on.");
}

// Tells checked processes where their functions keep variables; see finding/frame_layout.h.
#pragma once

void frame_service_start(const char *channel_folder);
void frame_service_stop(void);
